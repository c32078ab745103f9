// A place to drop files, or whole folders of images.
import { button, h, toast } from "./dom.js";
import { icon } from "./icons.js";
import { size, t } from "./language.js";
import { Problem, address, post, refreshFiles, state } from "./state.js";

// Only XMLHttpRequest tells how far an upload has come.
function send(file, name, progress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = (event) => progress(event.loaded);
    request.onloadend = () => request.status === 200
      ? resolve(request.response.name)
      : reject(new Problem(request.response?.problem ?? t("{0} could not be uploaded.", name)));
    request.open("PUT", address("files", { name }));
    request.send(file);
  });
}

async function unpacked(entry) {
  if (entry.isFile) return [[await new Promise((resolve) => entry.file(resolve)), entry.fullPath.slice(1)]];
  const reader = entry.createReader(), found = [];
  for (let some; (some = await new Promise((resolve) => reader.readEntries(resolve))).length; ) {
    for (const each of some) found.push(...(await unpacked(each)));
  }
  return found;
}

// A folder never mixes with one that is there: it gets a new name.
async function sendAll(files, bar) {
  const tops = new Map(), names = new Set();
  let sent = 0;
  bar.max = files.reduce((sum, [file]) => sum + file.size, 1);
  for (const [file, path] of files.filter(([, path]) => !/(^|\/)\./.test(path))) {
    if (file.size > state.most_bytes) throw new Problem(t("{0} is over {1}. Copy it into the workbench's folder.", path, size(state.most_bytes)));
    const [top, ...rest] = path.split("/");
    if (rest.length && !tops.has(top)) tops.set(top, (await post("folders", { name: top })).name);
    const name = await send(file, [tops.get(top) ?? top, ...rest].join("/"), (bytes) => (bar.value = sent + bytes));
    const kept = rest.length ? tops.get(top) : name;
    if (kept !== top && !names.has(kept)) toast(t("{0} was saved as {1}, so nothing was overwritten.", top, kept));
    names.add(kept);
    sent += file.size;
  }
  return [...names];
}

// `arrived` is given the names that the files or folders now have. To `gather` puts loose files in a folder.
export function uploader(arrived, gather = false) {
  const bar = h("progress", { hidden: true, value: 0, ariaLabel: t("Uploading") });
  async function take(coming) {
    const files = await coming, loose = gather && files.length > 1 && files.every(([, path]) => !path.includes("/"));
    bar.hidden = false;
    const names = await sendAll(files.map(([file, path]) => [file, loose ? `images/${path}` : path]), bar).finally(() => (bar.hidden = true));
    await refreshFiles();
    if (names.length) await arrived(names);
  }
  const chooser = (label, webkitdirectory, style) => {
    const input = h("input", { type: "file", multiple: true, hidden: true, webkitdirectory });
    input.onchange = () => take([...input.files].map((file) => [file, file.webkitRelativePath || file.name])).finally(() => (input.value = ""));
    return [button(label, () => input.click(), style), input];
  };
  const accepting = (zone) => Object.assign(zone, {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: ({ dataTransfer }) => {
      zone.classList.remove("over");
      const found = [...dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
        const entry = item.webkitGetAsEntry(), file = item.getAsFile();
        return entry?.isDirectory ? unpacked(entry) : [[file, file.name]];
      });
      take(Promise.all(found).then((lists) => lists.flat()));
    },
  });
  return { bar, chooser, accepting };
}

export function dropZone(text, arrived, style) {
  const { bar, chooser, accepting } = uploader(arrived);
  return accepting(h(".drop.stack.tight", icon("upload"), h("p", text), chooser(t("Choose files"), false, style), bar));
}
