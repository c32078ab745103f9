// Whatever a command wrote: its reports, its pictures and its tables.
import { card, h, table } from "./dom.js";
import { icon } from "./icons.js";
import { number, size, t, told } from "./language.js";
import { report } from "./report.js";
import { address, get } from "./state.js";
import { download } from "./understand.js";

const MOST_PICTURES = 12, MOST_TABLES = 3, MOST_FILES = 12;
const TONES = { uncertain: "uncertain", unknown: "uncertain", bad: "bad" };

async function rows(file, label) {
  const [names = [], ...cells] = await get("rows", { name: file.name });
  const cell = (text, place) => names[place] === "status" ? h(`span.badge${TONES[text] ? `.${TONES[text]}` : ""}`, told(text))
    : /^-?\d+\.\d{5,}(e-?\d+)?$/.test(text) ? number(Number(text), 6) : text;
  return card(label, table(names, cells.map((row) => row.map(cell))), cells.length >= 100 && h("p.soft.small", t("The first {0} rows.", cells.length)));
}

export async function results({ files, output, printed, topic }) {
  const short = (file) => file.name.slice(output.length + 1), ending = (pattern) => files.filter((file) => pattern.test(file.name));
  const reports = ending(/\.html$/), own = files.filter((file) => file.kind !== "folder" && !short(file).includes("/"));
  // A demo's folder also holds its simulated inputs, which are not what it found.
  const found = (list) => (topic !== "demo" ? list : reports.length ? [] : list.filter((file) => own.includes(file)));
  const pictures = reports.length ? [] : found(ending(/\.(png|jpe?g)$/)).slice(0, MOST_PICTURES);
  return [
    output && h(".row", h("a.button", download(output), icon("download"), t("Download all")),
      own.slice(0, MOST_FILES).map((file) => h("a.button.quiet", { ...download(file.name), title: size(file.bytes) }, short(file)))),
    !reports.length && printed && card("", h("pre.printed", printed)),
    await Promise.all(reports.map((file) => report(file.name))),
    pictures.length > 0 && card("", h(".pictures", pictures.map((file) =>
      h("figure", h("img", { src: address("download", { name: file.name }), alt: short(file) }), h("figcaption", short(file)))))),
    await Promise.all(found(ending(/\.csv$/)).slice(0, MOST_TABLES).map((file) => rows(file, short(file)))),
  ];
}
