// A saved report, shown in the page. The file may be anyone's, so only known elements and text are copied.
import { h } from "./dom.js";
import { told } from "./language.js";
import { served } from "./plot.js";
import { get } from "./state.js";

const ELEMENTS = new Set("h1 h2 h3 p ul li dl dt dd div table tbody tr th td figure figcaption pre".split(" "));
const CLASSES = new Set("subtitle verdict use do scroll figures pictures".split(" "));

function copied(node) {
  const tag = node.localName;
  if (node.nodeType === Node.TEXT_NODE) return told(node.data.trim(), node.parentNode.localName !== "td");
  if (node.dataset?.figure) return served(JSON.parse(node.dataset.figure));
  if (tag === "img") return node.src.startsWith("data:image/") && h("img", { src: node.src, alt: node.alt });
  if (!ELEMENTS.has(tag)) return null;
  const classes = [...node.classList].filter((name) => CLASSES.has(name));
  return h([tag, ...classes].join("."), [...node.childNodes].map(copied));
}

export async function report(name) {
  const { html } = await get("report", { name });
  const page = new DOMParser().parseFromString(html, "text/html");
  return h("section.card.stack.report", [...page.body.children].map(copied));
}
