// Plays runs of robots side by side. `Animation` in core/evaluator.py describes the data.
"use strict";

const ROW_STEPS = [0, 1, 0, -1];
const COLUMN_STEPS = [1, 0, -1, 0];
const CLOCKWISE = 4;
const ANTICLOCKWISE = 5;
const WAIT = 6;
const REACHED = 8;
const MAX_PIXELS = 4096; // Phones refuse a canvas with a longer side.
const MIN_DETAIL_PIXELS = 7; // In smaller cells, a robot is a plain square.
const COLOURS = {
  "moving robot": "#1f5fa8",
  "waiting robot": "#e3401c",
  "goal reached": "#f5b800",
  "blocked cell": "#a23bc4",
  "wall": "#4a5462",
  "station": "#86cfa0",
  "shelf": "#d6e0f0",
};
const CELL_KINDS = { "@": "wall", "E": "station", "S": "shelf" };

// Return the robots' cells and headings before each step, their codes, and the goals so far.
function unpack(scene, packed) {
  const bytes = atob(packed);
  const count = scene.starts.length;
  const width = scene.rows[0].length;
  const size = count * (scene.steps + 1);
  const cells = new Int32Array(size);
  const headings = new Uint8Array(size);
  const codes = new Uint8Array(size).fill(WAIT);
  const goals = new Int32Array(scene.steps + 1);
  cells.set(scene.starts);
  for (let step = 0; step < scene.steps; step++) {
    goals[step + 1] = goals[step];
    for (let index = step * count; index < (step + 1) * count; index++) {
      const code = (bytes.charCodeAt(index >> 1) >> (index % 2 ? 0 : 4)) & 15;
      const action = code % REACHED;
      let cell = cells[index];
      let heading = headings[index];
      if (action < CLOCKWISE) {
        heading = action;
        cell += ROW_STEPS[action] * width + COLUMN_STEPS[action];
      }
      if (action === CLOCKWISE) heading = (heading + 1) % 4;
      if (action === ANTICLOCKWISE) heading = (heading + 3) % 4;
      if (code >= REACHED) goals[step + 1]++;
      codes[index] = code;
      cells[index + count] = cell;
      headings[index + count] = heading;
    }
  }
  return { count, width, cells, headings, codes, goals };
}

// Add a triangle to the path. Its direction is in quarter turns clockwise from east.
function addPointer(pen, x, y, direction, radius) {
  const cos = radius * Math.cos(direction * Math.PI / 2);
  const sin = radius * Math.sin(direction * Math.PI / 2);
  pen.moveTo(x + cos, y + sin);
  pen.lineTo(x - 0.5 * cos - 0.7 * sin, y - 0.5 * sin + 0.7 * cos);
  pen.lineTo(x - 0.5 * cos + 0.7 * sin, y - 0.5 * sin - 0.7 * cos);
}

// Return a canvas with all that never moves.
function drawFloor(rows, scale) {
  const canvas = document.createElement("canvas");
  canvas.width = rows[0].length * scale;
  canvas.height = rows.length * scale;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(scale, scale);
  rows.forEach((letters, row) => [...letters].forEach((letter, column) => {
    if (letter in CELL_KINDS) {
      pen.fillStyle = COLOURS[CELL_KINDS[letter]];
      pen.fillRect(column, row, 1, 1);
    } else if (">v<^".includes(letter)) {
      pen.fillStyle = "#c9d0da";
      pen.beginPath();
      addPointer(pen, column + 0.5, row + 0.5, ">v<^".indexOf(letter), 0.3);
      pen.fill();
    }
  }));
  return canvas;
}

// Return where a robot is, and which way it faces, at a time between two steps.
function pose(run, robot, time) {
  const step = Math.floor(time);
  const part = time - step;
  const index = step * run.count + robot;
  const action = run.codes[index] % REACHED;
  let x = run.cells[index] % run.width + 0.5;
  let y = Math.floor(run.cells[index] / run.width) + 0.5;
  let direction = run.headings[index];
  if (action < CLOCKWISE) {
    x += part * COLUMN_STEPS[action];
    y += part * ROW_STEPS[action];
    direction = action;
  }
  if (action === CLOCKWISE) direction += part;
  if (action === ANTICLOCKWISE) direction -= part;
  let kind = action === WAIT && index + run.count < run.codes.length ? "waiting robot" : "moving robot";
  if (step > 0 && run.codes[index - run.count] >= REACHED) kind = "goal reached";
  return { x, y, direction, kind };
}

function drawRun(view, time) {
  const { pen, run } = view;
  pen.resetTransform();
  pen.drawImage(floor, 0, 0);
  pen.scale(scale, scale);
  pen.fillStyle = COLOURS["blocked cell"];
  for (const [cell, first, end] of scene.blockages) {
    if (first <= time && time < end) pen.fillRect(cell % run.width, Math.floor(cell / run.width), 1, 1);
  }
  for (let robot = 0; robot < run.count; robot++) {
    const { x, y, direction, kind } = pose(run, robot, time);
    pen.fillStyle = COLOURS[kind];
    if (scale < MIN_DETAIL_PIXELS) {
      pen.fillRect(x - 0.5, y - 0.5, 1, 1);
      continue;
    }
    pen.beginPath();
    pen.arc(x, y, 0.4, 0, 2 * Math.PI);
    pen.fill();
    pen.fillStyle = "#fff";
    pen.beginPath();
    addPointer(pen, x, y, direction, 0.26);
    pen.fill();
  }
  const goals = run.goals[Math.floor(time)];
  view.goals.textContent = `${goals.toLocaleString("en")} ${goals === 1 ? "goal" : "goals"} reached`;
}

const element = id => document.getElementById(id);
const scenes = JSON.parse(element("scenes").textContent);
const views = [...element("player").querySelectorAll("figure")].map(figure => ({
  pen: figure.querySelector("canvas").getContext("2d"),
  goals: figure.querySelector(".goals"),
}));
let scene;
let floor;
let scale = 0; // A cell is this many pixels wide.
let time = 0;
let request = null; // It is the pending animation frame while the run plays.

function show(newTime) {
  time = Math.min(newTime, scene.steps);
  const step = Math.floor(time);
  element("time").value = step;
  element("step").textContent = `step ${step.toLocaleString("en")} of ${scene.steps.toLocaleString("en")}`;
  views.forEach(view => drawRun(view, time));
}

function pause() {
  cancelAnimationFrame(request);
  request = null;
  element("play").textContent = "Play";
}

function play() {
  let last = null;
  const advance = now => {
    // A hidden tab gets no frames, and should not jump ahead when it is shown again.
    const seconds = Math.min((now - (last ?? now)) / 1000, 0.25);
    last = now;
    show(time + seconds * Number(element("speed").value));
    if (time < scene.steps) request = requestAnimationFrame(advance);
    else pause();
  };
  if (time >= scene.steps) time = 0;
  element("play").textContent = "Pause";
  request = requestAnimationFrame(advance);
}

function fit() {
  const width = scene.rows[0].length;
  const height = scene.rows.length;
  // A tall floor is narrowed, so that all of it is on the screen.
  views.forEach(view => { view.pen.canvas.style.maxWidth = `${80 * width / height}vh`; });
  const wanted = Math.ceil(views[0].pen.canvas.clientWidth * devicePixelRatio / width);
  const fitting = Math.max(1, Math.min(wanted, Math.floor(MAX_PIXELS / Math.max(width, height))));
  if (fitting !== scale) {
    scale = fitting;
    floor = drawFloor(scene.rows, scale);
    for (const view of views) {
      view.pen.canvas.width = floor.width;
      view.pen.canvas.height = floor.height;
    }
  }
  show(time);
}

function loadScene() {
  scene = scenes[Number(element("scene").value)];
  views.forEach((view, index) => { view.run = unpack(scene, scene.actions[index]); });
  element("time").max = scene.steps;
  fit();
}

function writeKey() {
  const letters = scenes[0].rows.join("");
  const absent = Object.keys(CELL_KINDS).filter(letter => !letters.includes(letter));
  for (const [kind, colour] of Object.entries(COLOURS)) {
    if (absent.some(letter => CELL_KINDS[letter] === kind)) continue;
    const swatch = document.createElement("i");
    swatch.style.background = colour;
    const entry = document.createElement("span");
    entry.append(swatch, kind);
    element("key").append(entry, " ");
  }
}

element("play").addEventListener("click", () => (request === null ? play() : pause()));
element("time").addEventListener("input", event => show(Number(event.target.value)));
element("scene").addEventListener("change", loadScene);
addEventListener("resize", fit);
element("player").hidden = false;
writeKey();
loadScene();
