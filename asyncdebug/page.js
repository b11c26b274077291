"use strict";

// All that a dump says reaches the page through make, as text nodes.

const historyLength = 60, maxRows = 500, maxFrameRows = 30;
const dumps = []; // the latest, oldest first; only the last two keep their groups
const opened = new Set(); // keys of the rows whose stacks differ from the default
let paused = false, openByDefault = false;

const byId = id => document.getElementById(id);
const number = n => Math.round(n).toLocaleString("en-US");
const brief = func => func.slice(func.lastIndexOf("/") + 1);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const scaled = (n, step, units) => n < step || units.length === 1 ? `${+n.toPrecision(3)} ${units[0]}` : scaled(n / step, step, units.slice(1));
const duration = ns => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const bytes = n => scaled(n, 1000, ["B", "kB", "MB", "GB"]);

// visible spells out the characters that would hide, or reorder, the text around them.
const visible = text => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, c => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(child => child || child === 0));
  return element;
}

function titled(element, title) {
  element.title = title;
  return element;
}

function table(headings, rows) {
  const row = (tag, cells) => make("tr", "", ...cells.map(cell => make(tag, "", cell)));
  return make("table", "", row("th", headings), ...rows.map(cells => row("td", cells)));
}

// runRate returns a loop's runs per second between two dumps.
function runRate(loop, dump, before) {
  const old = before?.loops.find(other => other.id === loop.id);
  const seconds = before ? (Date.parse(dump.time) - Date.parse(before.time)) / 1000 : 0;
  return old && seconds > 0 ? Math.max(loop.runs - old.runs, 0) / seconds : 0;
}

function sparkline(values) {
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  if (values.length < 2) values = [values[0] ?? 0, values[0] ?? 0];
  const top = Math.max(...values, 1);
  const points = values.map((v, i) => `${100 * i / (values.length - 1)},${32 - 28 * v / top}`).join(" ");
  const svg = shape("svg", {viewBox: "0 0 100 34", preserveAspectRatio: "none", "aria-hidden": true});
  svg.append(shape("polygon", {points: `0,34 ${points} 100,34`}), shape("polyline", {points}));
  return svg;
}

function drawTiles() {
  const total = field => dumps.map(dump => sum(dump.loops, field));
  const rates = dumps.map((dump, i) => dump.loops.reduce((n, loop) => n + runRate(loop, dump, dumps[i - 1]), 0));
  const series = {
    "Tasks": total("tasks"), "Ready to run": total("ready"), "Timers": total("timers"), "Connections": total("conns"),
    "Runs per second": rates.slice(1),
  };
  byId("tiles").replaceChildren(...Object.entries(series).map(([label, values]) =>
    make("div", "tile", make("div", "faint", label), make("div", "value", values.length ? number(values.at(-1)) : "–"), sparkline(values))));
}

function stackOf(holder, depth, note) {
  const stack = make("div", "stack", note && make("span", "note faint", note));
  stack.style.setProperty("--depth", depth);
  const add = (label, site, className) => stack.append(
    titled(make("span", className, label), site.func), make("span", "faint", site.line > 0 && `${site.file}:${site.line}`));
  for (let i = 0, n; i < holder.stack.length; i += n) {
    const site = holder.stack[i];
    for (n = 1; holder.stack[i + n]?.func === site.func && holder.stack[i + n].line === site.line;) n++;
    add(brief(site.func) + (n > 1 ? ` ×${n}` : ""), site, "");
  }
  if (holder.spawned) add("spawned by " + brief(holder.spawned.func), holder.spawned, "faint");
  return stack;
}

function drawStuck(dump) {
  byId("stuck").replaceChildren(...dump.loops.filter(loop => loop.stuck).map(({id, tasks, stuck}) => {
    const what = stuck.name ? `Task “${visible(stuck.name)}”` : stuck.is_task ? "A task" : "A callback";
    return make("section", "",
      make("div", "bar", make("h2", "", `Loop ${id} is stuck`),
        make("span", "", `${what} has held it for at least ${duration(stuck.held_ns)}. Tasks that cannot be listed meanwhile: ${number(tasks)}.`)),
      stackOf(stuck, 0));
  }));
}

// link gives each group its parent, and a key by which it is known in the next dump.
function link(groups) {
  const path = [];
  for (const group of groups) {
    path[group.depth] = group;
    group.parent = path[group.depth - 1];
    group.key = (group.parent?.key ?? "") + JSON.stringify([group.status, group.waits_for, group.canceled, group.stack, group.spawned]);
  }
}

function namesOf(group) {
  if (!group.names) return "";
  const names = group.names.map(({name, count}) => visible(name) + (count > 1 ? ` ×${number(count)}` : "")).join(", ");
  const rest = group.count - sum(group.names, "count");
  return rest > 0 ? `${names} and ${number(rest)} more` : names;
}

function rowOf(group, change, withLoops) {
  const site = group.stack[0] ?? group.spawned, names = namesOf(group);
  const caller = group.stack.find(other => other.func !== site.func) ?? (site !== group.spawned && group.spawned);
  const tone = {"ready": "good", "running": "good", "not started": "warn"}[group.status] ?? "";
  const summary = make("summary", "",
    make("span", "count", number(group.count)),
    make("span", "change", change !== 0 && (change > 0 ? "+" : "−") + number(Math.abs(change))),
    group.depth > 0 && make("span", "branch", "└"),
    make("span", "what",
      make("span", "tag " + tone, group.waits_for ?? group.status),
      group.canceled && make("span", "tag bad", "canceled"),
      site && make("span", "code", (group.stack.length ? "" : "from ") + brief(site.func)),
      caller && make("span", "code faint", "← " + brief(caller.func)),
      names && titled(make("span", "names", names), names),
      site && make("span", "place code", `${brief(site.file)}:${site.line}`)));
  const row = make("details", "", summary, stackOf(group, group.depth, withLoops && `on loop ${group.loops.join(", ")}`));
  row.style.setProperty("--depth", group.depth);
  row.open = opened.has(group.key) !== openByDefault;
  summary.onclick = () => opened.delete(group.key) || opened.add(group.key);
  return row;
}

function drawTree() {
  const dump = dumps.at(-1), previous = dumps.at(-2) ?? dump;
  if (!dump) return;
  const before = new Map(previous.groups.map(group => [group.key, group.count]));
  const words = byId("filter").value.toLowerCase().split(/\s+/), matching = new Set();
  for (const group of dump.groups) {
    const sites = [...group.stack, group.spawned].map(site => site && `${site.func} ${site.file}:${site.line}`);
    const text = [group.status, group.waits_for, group.canceled && "canceled", namesOf(group), ...sites].filter(Boolean).join(" ").toLowerCase();
    if (words.every(word => text.includes(word))) for (let g = group; g; g = g.parent) matching.add(g);
  }
  const shown = dump.groups.filter(group => matching.has(group));
  const rows = shown.slice(0, maxRows).map(group => rowOf(group, group.count - (before.get(group.key) ?? 0), dump.loops.length > 1));
  if (shown.length > maxRows) rows.push(make("p", "empty", `${number(shown.length - maxRows)} more groups. Filter them, or see the text form.`));
  if (!shown.length) rows.push(make("p", "empty", dump.groups.length ? "No task matches." : "No tasks to list."));
  const focused = [...byId("tree").querySelectorAll("summary")].indexOf(document.activeElement);
  byId("tree").replaceChildren(...rows);
  rows[focused]?.firstChild.focus?.({preventScroll: true});
}

// drawDelay shows the wakes since the oldest dump that is kept.
function drawDelay({delay}) {
  const old = dumps.length > 1 ? dumps[0].delay : delay, total = delay.count - old.count;
  if (total <= 0) {
    byId("quantiles").replaceChildren();
    byId("delay").replaceChildren(make("p", "empty", dumps.length > 1 ? "No task has been woken lately." : "Measuring…"));
    return;
  }
  const bounds = delay.buckets.map(bucket => duration(bucket.upper_bound_ns));
  const labels = [...bounds.map(bound => "≤ " + bound), "> " + bounds.at(-1)];
  const upTo = [...delay.buckets.map((bucket, i) => bucket.count - old.buckets[i].count), total];
  const counts = upTo.map((n, i) => n - (upTo[i - 1] ?? 0)), top = Math.max(...counts);
  const quantile = q => labels[upTo.findIndex(n => n >= q * total)];
  byId("quantiles").textContent = `median ${quantile(0.5)} · 99% ${quantile(0.99)}`;
  byId("delay").replaceChildren(
    make("div", "columns", ...counts.map((n, i) => {
      const column = titled(make("div", ""), `${labels[i]}: ${number(n)}`);
      column.style.height = n > 0 ? `max(2px, ${100 * n / top}%)` : "0";
      return column;
    })),
    make("div", "axis", ...labels.map((_, i) => make("span", "", i % 3 === 0 && bounds[i]))));
}

function drawTables(dump) {
  byId("loops").replaceChildren(dump.loops.length === 0 ? make("p", "empty", "No loop is running.") :
    table(["Loop", "Tasks", "Ready", "Timers", "Conns", "Runs/s"], dump.loops.map(loop => [
      loop.stuck ? make("span", "", `${loop.id} `, make("span", "tag bad", "stuck")) : loop.id,
      ...[loop.tasks, loop.ready, loop.timers, loop.conns, runRate(loop, dump, dumps.at(-2))].map(number)])));
  const frames = dump.frames.slice(0, maxFrameRows);
  byId("frames").replaceChildren(frames.length === 0 ? make("p", "empty", "None.") :
    table(["Function", "Frames", "Bytes"], frames.map(f =>
      [titled(make("span", "code", brief(f.func)), f.func), number(f.count), f.bytes ? (f.estimated ? "~" : "") + bytes(f.bytes) : "–"])));
  if (frames.some(f => f.estimated)) byId("frames").append(make("p", "empty", "~ Each stack at a typical size, under the function that waits."));
}

function draw(dump) {
  if (dumps.length && dump.delay.count < dumps.at(-1).delay.count) dumps.length = 0; // the program has restarted
  link(dump.groups);
  if (dumps.push(dump) > historyLength) dumps.shift();
  if (dumps.length > 2) dumps.at(-3).groups = [];
  Object.assign(byId("build"), {
    hidden: false, className: dump.lowered ? "tag good" : "tag warn",
    textContent: dump.lowered ? "lowered build" : "plain build: each task holds a stack",
  });
  drawStuck(dump);
  drawTiles();
  drawTree();
  drawDelay(dump);
  drawTables(dump);
}

function say(text, failed) {
  Object.assign(byId("status"), {textContent: text, className: failed ? "failed" : ""});
  document.body.classList.toggle("stale", failed);
}

async function refresh() {
  const start = performance.now();
  // Redrawing would undo a selection that is about to be copied.
  if (!dumps.length || !paused && !document.hidden && getSelection().isCollapsed) {
    try {
      const url = new URL(location.origin + location.pathname + location.search);
      url.searchParams.set("format", "json");
      url.searchParams.set("live", "1");
      const response = await fetch(url);
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const dump = await response.json();
      if (!paused || !dumps.length) {
        draw(dump);
        say("Updated " + new Date(dump.time).toLocaleTimeString(), false);
      }
    } catch (error) {
      say(`The program does not answer (${error.message}). Trying again…`, true);
    }
  }
  setTimeout(refresh, Math.max(1000, 4 * (performance.now() - start))); // a big program is asked less often
}

byId("pause").onclick = () => {
  paused = !paused;
  byId("pause").textContent = paused ? "Resume" : "Pause";
};
byId("expand").onclick = () => {
  openByDefault = !openByDefault;
  opened.clear();
  byId("expand").textContent = openByDefault ? "Hide all stacks" : "Show all stacks";
  drawTree();
};
byId("filter").oninput = drawTree;
refresh();
