const OUTLINES = {
  home: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  data: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  build: "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 104 0 2 2 0 10-4 0M7 17a2 2 0 104 0 2 2 0 10-4 0",
  understand: "M4 4v16h16M7 15l4-5 3 3 5-7",
  operate: "M5 18a8.5 8.5 0 1114 0M12 14l4-5M11 14a1 1 0 102 0 1 1 0 10-2 0",
  tools: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v5h16v-5",
  download: "M12 4v12M7 11l5 5 5-5M4 16v4h16v-4",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  play: "M7 5l12 7-12 7z",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15 9h.1",
  report: "M6 3h8l4 4v14H6zM9 12h6M9 16h6",
  model: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  column: "M8 6a4 3 0 018 0v12a4 3 0 01-8 0zM8 9h5M11 12h5M8 15h5M3 12h5M16 6h5M16 18h5",
  identify: "M3 19h4C9 7 11 4 14 7s4 1 7 1",
  tune: "M5 12a7 7 0 0112-5l2 2M19 4v5h-5M19 13a7 7 0 01-12 4l-2-2M5 20v-5h5",
  optimize: "M3 12a9 9 0 1018 0 9 9 0 10-18 0M8 12a4 4 0 108 0 4 4 0 10-8 0M12 12h.1",
  oxygen: "M3 11a6 6 0 1012 0 6 6 0 10-12 0M17 16c0-2.5 4-2.5 4 0 0 1.5-4 3-4 4h4",
  locate: "M12 21c-5-5-7-8-7-11a7 7 0 0114 0c0 3-2 6-7 11zM10 10a2 2 0 104 0 2 2 0 10-4 0",
  cost: "M5 20V5h9v15M14 10h5v10M3 20h18M8 9h3M8 13h3",
  diagnose: "M13 3L5 14h6l-1 7 9-11h-6z",
  pyrometer: "M12 3c1 5 6 6 6 12a6 6 0 01-12 0c0-2 1-4 3-5 0 2 1 2 1 2 2-3 0-6 2-9z",
  defects: "M4 10a6 6 0 1012 0 6 6 0 10-12 0M15 15l6 6M8 8l2 2-1 1 3 1",
  plates: "M3 7h18v10H3zM7 10v4M10 10v4M14 10v4M17 10v4",
  superres: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5M9 9h6v6H9z",
};

export function drawing(outline, viewBox) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", outline);
  svg.setAttribute("viewBox", viewBox);
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}

export function icon(name) {
  const svg = drawing(OUTLINES[name] ?? OUTLINES.tools, "0 0 24 24");
  svg.classList.add("icon");
  return svg;
}
