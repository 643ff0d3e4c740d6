"use strict";
// One section is drawn at a time, so the page stays quick however many faces it holds.
const element = (id) => document.getElementById(id);
const { sections, names } = JSON.parse(element("data").textContent);
const [list, grid, nameField] = ["sections", "faces", "name"].map(element);
const KINDS = {
  group: ["Unnamed groups", (title) => `Group ${title}`, "Mark any face that does not belong, and type a name. The marks count once you have."],
  suggested: ["Suggestions", (title) => `Is this ${title}?`, "The likeliest come first."],
  automatic: ["Named automatically", (title) => `Named ${title}`, "The least likely come first."],
  enrolled: ["Enrolled faces", (title) => `Enrolled as ${title}`, "Other faces are named by these."],
};
const known = new Set();
let section, chosen = 0, namesOneFace = false, isSaved = true;

// A section's `answer` names all its faces but those with a mark of their own.
function decisionOn(within, face) {
  const mark = within.marks.get(face[0]);
  if (mark?.action === "reject") return { action: "reject", name: within.proposed || within.answer };
  return mark ?? (within.answer ? { action: "confirm", name: within.answer } : null);
}

function rowsOf(within) {
  return within.faces.flatMap((face) => {
    const { action, name = "" } = decisionOn(within, face) ?? {};
    const isKnown = within.kind === "enrolled" && action === "confirm" && name === within.proposed;
    return (name || action === "erase") && !isKnown ? [[face[0], name, action, face[1]]] : [];
  });
}

function save() {
  // A spreadsheet would run a cell that starts like a formula.
  const cell = (value) => `"${String(value).replace(/^(?='*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const lines = sections.flatMap(rowsOf).map((row) => `${row.map(cell).join(",")}\r\n`);
  const file = new Blob(["\ufeffid,name,decision,check\r\n", ...lines], { type: "text/csv" });
  const link = { href: URL.createObjectURL(file), download: "decisions.csv" };
  Object.assign(document.createElement("a"), link).click();
  isSaved = true;
  drawCount();
}

// Names that differ only in case would be refused, so the first spelling is kept.
function spell(typed) {
  const name = typed.normalize().trim().replace(/\s+/g, " ");
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const inUse = [...names, ...sections.flatMap((each) => each.rows.map((row) => row[1]))];
  return offer(inUse.find((each) => fold(each) === fold(name)) ?? name);
}

function offer(name) {
  if (name && !known.has(name)) {
    known.add(name);
    element("names").append(new Option(name));
  }
  return name;
}

function show(place) {
  if (!sections[place]) return;
  [section, chosen, list.selectedIndex] = [sections[place], 0, place];
  const [, title, advice] = KINDS[section.kind];
  const { faces, total } = section;
  element("title").textContent = title(section.title);
  element("about").textContent =
    faces.length < total ? `${advice} Your answer is for these ${faces.length} of ${total}.` : advice;
  grid.replaceChildren(...faces.map(drawFace));
  grid.scrollTop = 0;
  askForName(false);
  drawMarks();
}

function drawFace([id, , file, jpeg], place) {
  const figure = Object.assign(document.createElement("figure"), { id: `face-${id}`, role: "option" });
  const picture = { src: `data:image/jpeg;base64,${jpeg}`, alt: `Face ${id}`, title: file };
  figure.append(Object.assign(new Image(), picture), document.createElement("figcaption"));
  figure.onclick = () => choose(place);
  return figure;
}

function drawMarks() {
  section.faces.forEach((face, place) => {
    const { action = "", name } = decisionOn(section, face) ?? {};
    const captions = { confirm: `✓ ${name}`, reject: name ? `✗ not ${name}` : "✗ once named", erase: "erase" };
    grid.children[place].className = action;
    grid.children[place].lastChild.textContent = captions[action] ?? face[0];
  });
  choose(chosen);
}

function drawCount() {
  const count = sections.reduce((sum, each) => sum + each.rows.length, 0);
  const state = count ? (isSaved ? ", saved" : ", not saved") : "";
  element("count").textContent = `${count} decision${count === 1 ? "" : "s"}${state}`;
  element("save").disabled = !count;
}

function drawOption(within) {
  const title = within.proposed || within.answer || `Group ${within.title}`;
  within.option.text = `${within.answer || within.marks.size ? "✓ " : ""}${title} (${within.total})`;
}

function choose(place) {
  const figure = grid.children[Math.max(0, Math.min(place, section.faces.length - 1))];
  grid.children[chosen].ariaSelected = "false";
  chosen = [...grid.children].indexOf(figure);
  figure.ariaSelected = "true";
  figure.scrollIntoView({ block: "nearest" });
  grid.setAttribute("aria-activedescendant", figure.id);
  const [id, , file] = section.faces[chosen];
  element("where").textContent = `Face ${id}${file ? ` in ${file}` : ""}`;
}

function askForName(isForOneFace) {
  namesOneFace = isForOneFace;
  element("prompt").textContent = isForOneFace ? "The chosen face is" : "These are";
  nameField.value = isForOneFace ? "" : section.answer || section.proposed;
}

function typeName(isForOneFace) {
  askForName(isForOneFace);
  nameField.focus();
  nameField.select();
}

function changed() {
  [section.rows, isSaved] = [rowsOf(section), false];
  drawOption(section);
  drawMarks();
  drawCount();
}

function mark(action, name) {
  section.marks.set(section.faces[chosen][0], { action, name });
  changed();
  choose(chosen + 1);
}

function undo() {
  if (!section.marks.delete(section.faces[chosen][0])) section.answer = "";
  askForName(false);
  changed();
}

function confirmName() {
  const name = spell(nameField.value);
  if (!name) return nameField.focus();
  grid.focus();
  if (namesOneFace) {
    askForName(false);
    return mark("confirm", name);
  }
  section.answer = name;
  changed();
  show(list.selectedIndex + 1);
}

const columns = () => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
const KEYS = {
  arrowleft: () => choose(chosen - 1),
  arrowright: () => choose(chosen + 1),
  arrowup: () => choose(chosen - columns()),
  arrowdown: () => choose(chosen + columns()),
  j: () => show(list.selectedIndex + 1),
  k: () => show(list.selectedIndex - 1),
  n: () => typeName(false),
  o: () => typeName(true),
  enter: confirmName,
  y: () => ((name) => (name ? mark("confirm", name) : typeName(true)))(section.answer || section.proposed),
  x: () => mark("reject"),
  delete: () => mark("erase"),
  u: undo,
  s: () => element("save").click(),
};

function start() {
  const headings = Map.groupBy(sections, (each) => each.kind);
  for (const [kind, members] of headings) {
    const heading = Object.assign(document.createElement("optgroup"), { label: KINDS[kind][0] });
    for (const each of members) {
      const proposed = kind === "group" ? "" : each.title;
      Object.assign(each, { proposed, answer: "", marks: new Map(), rows: [], option: new Option() });
      drawOption(each);
      heading.append(each.option);
    }
    list.append(heading);
  }
  names.forEach(offer);
  drawCount();
  if (!sections.length) return;

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.target === nameField) {
      if (key === "escape") {
        askForName(false);
        grid.focus();
      }
      return;
    }
    const isNative = event.target === list ? key.startsWith("arrow") : event.target.matches("button") && key === "enter";
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && key !== "s";
    if (Object.hasOwn(KEYS, key) && !isNative && !isShortcut) {
      event.preventDefault();
      KEYS[key]();
    }
  });
  addEventListener("beforeunload", (event) => isSaved || event.preventDefault());
  for (const button of document.querySelectorAll("[data-key]")) {
    button.onclick = () => {
      grid.focus();
      KEYS[button.dataset.key]();
    };
  }
  element("naming").onsubmit = (event) => {
    event.preventDefault();
    confirmName();
  };
  element("save").onclick = save;
  list.onchange = () => show(list.selectedIndex);
  show(0);
  grid.focus();
}

start();
