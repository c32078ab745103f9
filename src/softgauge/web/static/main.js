// The frame, and which page goes in it. The address says where the user is, so a reload keeps her there.
import { buildPage } from "./build.js";
import { dataPage } from "./data.js";
import { button, fill, h, header, link, problem, toast } from "./dom.js";
import { homePage } from "./home.js";
import { icon } from "./icons.js";
import { language, switchLanguage, t, told } from "./language.js";
import { operatePage } from "./operate.js";
import { Problem, recipePicker, refreshFiles, state } from "./state.js";
import { toolsPage } from "./tools.js";
import { understandPage } from "./understand.js";

const PAGES = new Map([
  ["home", [t("Home"), homePage]],
  ["data", [t("Data"), dataPage]],
  ["build", [t("Build"), buildPage]],
  ["understand", [t("Understand"), understandPage]],
  ["operate", [t("Operate"), operatePage]],
  ["tools", [t("Tools"), toolsPage]],
]);
const [side, main] = ["side", "main"].map((id) => document.getElementById(id));
let newest = 0;

function drawSide(current) {
  fill(side,
    button(t("Skip to the page"), () => main.focus(), ".skip"),
    h("a.brand", { href: link("home") }, h("img", { src: "/static/icon.svg", width: 28, height: 28, alt: "" }), "softgauge"),
    h("nav", [...PAGES].map(([key, [label]]) =>
      h("a", { href: link(key), ariaCurrent: key === current ? "page" : null }, icon(key), label))),
    h("p.folder", { title: t("The workbench's folder") }, state.folder),
    button(language === "zh" ? "English" : "中文", switchLanguage));
}

async function draw() {
  const [wanted, ...rest] = location.hash.slice(2).split("/").map(decodeURIComponent);
  const key = PAGES.has(wanted) ? wanted : "home", [label, page] = PAGES.get(key), mine = ++newest;
  let content;
  main.ariaBusy = true;
  drawSide(key);
  const slow = setTimeout(() => mine === newest && fill(main, h(".stack", header(label, t("Reading…")), h("progress"))), 700);
  try {
    await refreshFiles();
    content = await page(...rest);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    content = [header(label, "", ["data", "build"].includes(key) && recipePicker()), problem(error.message)];
  } finally {
    clearTimeout(slow);
  }
  if (mine !== newest) return;
  document.title = `${label} · softgauge`;
  drawSide(key);
  fill(main, h(".stack", content));
  main.ariaBusy = false;
}

document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
addEventListener("hashchange", draw);
addEventListener("redraw", draw);
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Problem) event.preventDefault();
  toast(told(String(event.reason?.message ?? event.reason)), true);
});
// A file dropped beside its place would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
draw();
