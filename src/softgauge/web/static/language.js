// English is the key of every phrase. Changing the language loads the page afresh.
export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
const dictionary = async (name) => new Map(language === "zh" ? Object.entries(await (await fetch(`/static/${name}`)).json()) : []);
const [phrases, reported] = await Promise.all(["zh.json", "zh-reports.json"].map(dictionary));

const filled = (phrase, values) => phrase.replace(/\{(\d)\}/g, (_, place) => values[place]);

export const t = (phrase, ...values) => filled(phrases.get(phrase) ?? phrase, values);

// The reports and messages arrive as finished English, so they are matched against known sentences.
const patterns = [...reported]
  .filter(([phrase]) => phrase.includes("{0}"))
  .sort(([a], [b]) => b.length - a.length)
  .map(([phrase, translation]) => {
    const literal = phrase.replace(/[.*+?^$()|[\]\\]/g, "\\$&");
    return [new RegExp(`^${literal.replace(/\{\d\}/g, "(.+?)")}$`), translation];
  });

// Text that is not `ours` may be a tag's name, which must not change because it happens to be a word we know.
export function told(text, ours = true) {
  const known = ours ? reported.get(text) ?? phrases.get(text) : text.includes(" ") && reported.get(text);
  if (known) return known;
  for (const [pattern, translation] of text.length < 400 ? patterns : []) {
    const found = pattern.exec(text);
    if (found) return filled(translation, found.slice(1).map((part) => told(part, false)));
  }
  return text;
}

export function switchLanguage() {
  localStorage.setItem("language", language === "zh" ? "en" : "zh");
  location.reload();
}

export const number = (value, digits = 4) =>
  value == null ? "–" : Math.abs(value) >= 10 ** digits && Math.abs(value) < 1e12
    ? Math.round(value).toLocaleString("en") : String(Number(value.toPrecision(digits)));

// As many decimals as an interval of that width can tell apart.
export const measured = (value, width) =>
  typeof value !== "number" ? value ?? "–" : width > 0
    ? value.toFixed(Math.min(Math.max(1 - Math.floor(Math.log10(width)), 0), 12)) : number(value, 5);

export const minute = (time) => time?.slice(0, 16).replace("T", " ") ?? "–";

export const local = (seconds) =>
  new Date((seconds - 60 * new Date(seconds * 1000).getTimezoneOffset()) * 1000).toISOString().slice(0, 19);

export function duration(seconds) {
  if (seconds < 60) return t("{0} s", number(seconds, 2));
  if (seconds < 5400) return t("{0} min", number(seconds / 60, 3));
  return seconds < 172800 ? t("{0} h", number(seconds / 3600, 3)) : t("{0} d", number(seconds / 86400, 3));
}

export const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${number(bytes / 1e6, 3)} MB`);
