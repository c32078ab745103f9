// The server's folder and the open recipe. The browser remembers only which recipe that is.
import { ask, button, field, h, select, toast } from "./dom.js";
import { icon } from "./icons.js";
import { t } from "./language.js";

export class Problem extends Error {}

export const state = { folder: "", files: [], recipe: null };
export const address = (route, query = {}) => `/api/${route}?${new URLSearchParams(query)}`;
export const redraw = () => dispatchEvent(new Event("redraw"));
export const named = (...kinds) => state.files.filter((file) => kinds.includes(file.kind)).map((file) => file.name);
export const stem = (name) => name.replace(/\.\w+$/, "");

async function request(route, query, settings) {
  const response = await fetch(address(route, query), settings).catch(() => {
    throw new Problem(t("The workbench does not answer. Start it again; your files and recipes are safe."));
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Problem(answer.problem ?? t("Something went wrong. The workbench's terminal says what."));
  return answer;
}

export const get = (route, query) => request(route, query);
export const post = (route, query, body = {}) =>
  request(route, query, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

export const refreshFiles = async () => Object.assign(state, await get("files"));
export const choose = (name) => localStorage.setItem(`recipe ${state.folder}`, name);

let saving = Promise.resolve(), refusals = 0;

// Whether the changes that are under way all went through.
export async function saved() {
  const before = refusals;
  await saving;
  return refusals === before;
}

export function recipeName() {
  const names = named("recipe"), last = localStorage.getItem(`recipe ${state.folder}`);
  return names.includes(last) ? last : names[0];
}

export async function openRecipe() {
  await saving;
  const name = recipeName();
  return (state.recipe = name ? await get("recipe", { name }) : null);
}

export async function newRecipe(name) {
  state.recipe = await post("recipes", { name });
  choose(state.recipe.name);
  await refreshFiles();
}

// `change` alters a copy of the settings. Changes are saved in turn, each on top of the last.
export function edit(change) {
  const done = saving.then(async () => {
    const { name, settings, version } = structuredClone(state.recipe);
    change(settings);
    state.recipe = await post("recipe", { name }, { settings, version });
    if (state.recipe.kept) toast(t("The recipe as you typed it is kept as {0}.", state.recipe.kept));
    dispatchEvent(new Event("saved"));
  });
  saving = done.catch(() => (refusals++, redraw()));
  return done;
}

export function put(settings, key, value) {
  if (value === "" || value == null || value.length === 0) delete settings[key];
  else settings[key] = value;
}

export const toggled = (list = [], item, wanted) => [...list.filter((each) => each !== item), ...(wanted ? [item] : [])];

export function recipePicker() {
  const name = h("input", { required: true, maxLength: 80 });
  const create = async () => {
    if (!(await ask(t("New sensor"), field(t("Name"), name), t("Create")))) return;
    await newRecipe(name.value.trim());
    location.hash = "#/data";
    redraw();
  };
  const recipes = named("recipe").map((each) => [each, stem(each)]);
  return [
    recipes.length > 0 && field(t("Sensor"), select(recipes, recipeName(), (each) => (choose(each), redraw()))),
    button([icon("plus"), t("New sensor")], create),
  ];
}
