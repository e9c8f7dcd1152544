// Draws the report from its data. Users' text only ever becomes text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 50;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const items = (texts) => texts.map((text) => html("li", {}, text));
const count = (number) => Math.round(number).toLocaleString("en");
const duration = (s) => (s < 90 ? `${s.toFixed(s < 10 ? 1 : 0)} s` : `${(s / 60).toFixed(1)} min`);
const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

function drawHeading() {
  document.title = byId("title").textContent = data.title;
  byId("subtitle").textContent = `${data.langs.join(" → ")}, scored on ${count(data.lines)} lines`;
  if (!data.story) return;
  const dropped = Object.entries(data.story.dropped).filter(([, pairs]) => pairs);
  const reasons = dropped.map(([reason, pairs]) => `${count(pairs)} ${reason.replace("_", " ")}`);
  byId("story").hidden = false;
  byId("plan").append(...items([...data.story.plan, `Cleaning dropped ${reasons.join(", ") || "no pair"}.`]));
  byId("why").append(...items(data.story.why));
}

function drawScores() {
  const [{ key: first, name: firstName }] = data.metrics;
  const ends = data.rows.flatMap((row) => [-1, 1].map((side) => row[first] + side * row[`${first}_margin`]));
  const x = scale(Math.min(...ends), Math.max(...ends), 5, 175);
  const interval = (row, n) =>
    svg("svg", { width: 180, height: 12, role: "img", "aria-label": "95% interval" },
      svg("path", { class: "line", d: `M${x(ends[2 * n])} 6H${x(ends[2 * n + 1])}` }),
      svg("circle", { cx: x(row[first]), cy: 6, r: 4 }));
  const cell = (row, { key, sign }) => {
    const best = (sign < 0 ? Math.min : Math.max)(...data.rows.map((r) => r[key]));
    const p = row[`${key}_p`] === null ? "" : `, p = ${row[`${key}_p`].toFixed(3)}`;
    return html("td", { class: row[key] === best ? "best" : "" },
      row[key].toFixed(2), html("small", {}, ` ± ${row[`${key}_margin`].toFixed(2)}${p}`));
  };
  const names = ["System", `${firstName} interval`, ...data.metrics.map((m) => m.name), "Lines a second"];
  byId("scores").append(
    html("tr", {}, names.map((name) => html("th", {}, name))),
    ...data.rows.map((row, n) =>
      html("tr", { class: row.system === data.story?.chosen ? "chosen" : "" },
        html("td", {}, row.system), html("td", {}, interval(row, n)),
        data.metrics.map((metric) => cell(row, metric)),
        html("td", {}, row.speed ? count(row.speed) : "–"))));
  byId("notes").append(...items([
    ...data.rows.flatMap((row) => row.warnings.map((text) => `Warning for ${row.system}: ${text}`)),
    "Intervals are 95%, and p is against the first system. Speed is that of one worker, and includes a system's members.",
    ...data.metrics.map((metric) => `${metric.name}: ${metric.signature}`),
  ]));
}

function drawCurve({ title, x: xName, y: yName, points }) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [low, high, start, end] = [Math.min(...ys), Math.max(...ys), xs[0], xs.at(-1)];
  const [x, y] = [scale(start, end, 44, 260), scale(low, high, 120, 22)];
  const label = (left, top, anchor, text) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  const short = (value) => String(Number(value.toPrecision(3)));
  return html("figure", {}, html("figcaption", { title }, title),
    svg("svg", { width: 270, height: 146, role: "img", "aria-label": `${yName} by ${xName}` },
      [low, high].flatMap((value) => [
        svg("path", { class: "rule", d: `M40 ${y(value)}H266` }),
        label(36, y(value) + 4, "end", value.toFixed(1))]),
      label(0, 11, "start", yName), label(152, 140, "middle", xName),
      label(x(start), 140, "middle", short(start)), label(x(end) + 6, 140, "end", short(end)),
      svg("polyline", { class: "line", points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
      points.map(([a, b]) => svg("circle", { cx: x(a), cy: y(b), r: 2.5 }, svg("title", {}, b.toFixed(2))))));
}

function drawLengths() {
  const bands = data.lengths;
  byId("lengths").hidden = bands.length < 2;
  const scores = bands.flatMap((band) => band.scores);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const [x, y] = [scale(0, bands.length - 1, 60, 350), scale(low, high, 190, 12)];
  const span = ({ shortest, longest }) => (shortest < longest ? `${shortest}–${longest}` : String(shortest));
  const colour = (n) => `color: oklch(62% 0.16 ${255 + (360 * n) / data.rows.length})`;
  const line = (row, n) =>
    svg("g", { style: colour(n) }, svg("title", {}, row.system),
      svg("polyline", { class: "line", points: bands.map((band, b) => `${x(b)},${y(band.scores[n])}`).join(" ") }),
      bands.map((band, b) => svg("circle", { cx: x(b), cy: y(band.scores[n]), r: 2.5 })));
  byId("bands").append(
    svg("svg", { width: 380, height: 216, role: "img", "aria-label": "BLEU by source words" },
      [low, high].flatMap((value) => [
        svg("path", { class: "rule", d: `M40 ${y(value)}H370` }),
        svg("text", { x: 36, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(1))]),
      bands.map((band, b) => svg("text", { x: x(b), y: 211, "text-anchor": "middle" }, span(band))),
      data.rows.map(line)),
    html("table", {},
      html("tr", {}, html("th", {}, "Words"), bands.map((band) => html("th", {}, span(band)))),
      html("tr", { class: "quiet" }, html("td", {}, "Lines"), bands.map((band) => html("td", {}, count(band.lines)))),
      data.rows.map((row, n) =>
        html("tr", {}, html("td", {}, html("span", { style: colour(n) }, "● "), row.system),
          bands.map((band) => html("td", {}, band.scores[n].toFixed(1)))))));
}

function listMaps() {
  const { maps } = data.attention[byId("mapped").value];
  const line = maps.findIndex((map) => map.line === Number(byId("sentence").selectedOptions[0]?.dataset.line));
  byId("sentence").replaceChildren(...maps.map((map, n) =>
    html("option", { value: n, "data-line": map.line }, `${map.line + 1}: ${data.source[map.line].slice(0, 80)}`)));
  byId("sentence").value = Math.max(line, 0);
  drawMap();
}

// A row for each piece of the translation, which is darker where it looked at the source.
function drawMap() {
  const { source, target, weights } = data.attention[byId("mapped").value].maps[byId("sentence").value];
  const [cell, left, top] = [20, 110, 80];
  byId("map").replaceChildren(
    svg("svg", { width: left + cell * source.length + 70, height: top + cell * target.length, role: "img", "aria-label": "Attention" },
      source.map((piece, j) => svg("text", { transform: `translate(${left + cell * (j + 0.6)} ${top - 5}) rotate(-45)` }, piece)),
      target.map((piece, i) => svg("text", { x: left - 6, y: top + cell * (i + 0.7), "text-anchor": "end" }, piece)),
      weights.flatMap((row, i) => row.map((weight, j) =>
        svg("rect", { x: left + cell * j, y: top + cell * i, width: cell - 1, height: cell - 1, opacity: 0.04 + 0.0096 * weight },
          svg("title", {}, `${source[j]} → ${target[i]}: ${weight}%`))))));
}

// A job stands one column after its latest input. An edge that a longer path implies is left out.
function drawGraph() {
  const [width, height, across, down] = [134, 38, 166, 48];
  const columns = [];
  for (const job of data.jobs) {
    const inputs = job.inputs.map((n) => data.jobs[n]);
    const implied = new Set(inputs.flatMap((input) => [...input.ancestors]));
    job.ancestors = new Set([...implied, ...inputs]);
    job.parents = inputs.filter((input) => !implied.has(input));
    job.column = Math.max(-1, ...inputs.map((input) => input.column)) + 1;
    job.row = (columns[job.column] ??= []).push(job) - 1;
  }
  const rows = Math.max(...columns.map((column) => column.length));
  const place = (job) => [1 + job.column * across, 1 + (job.row + (rows - columns[job.column].length) / 2) * down];
  const edge = (from, to) => {
    const [[x1, y1], [x2, y2]] = [place(from), place(to)];
    const [left, middle] = [x1 + width, height / 2];
    return svg("path", { class: "edge", d: `M${left} ${y1 + middle}C${left + 12} ${y1 + middle} ${x2 - 12} ${y2 + middle} ${x2} ${y2 + middle}` });
  };
  const box = (job) => {
    const reused = job.jobs > 0 && job.reused === job.jobs;
    const letters = [...job.label];
    return svg("g", { class: reused ? "reused" : "", transform: `translate(${place(job)})` },
      svg("title", {}, `${job.label}\n${job.kind}: ${job.jobs} jobs, ${job.reused} of them from the cache`),
      svg("rect", { width, height, rx: 5 }),
      svg("text", { class: "name", x: 7, y: 15 }, letters.length > 16 ? `${letters.slice(0, 15).join("")}…` : job.label),
      svg("text", { x: 7, y: 30 }, job.jobs ? `${duration(job.seconds)}${reused ? ", cached" : ""}` : job.kind.replace("_", " ")));
  };
  byId("graph").append(svg("svg", { width: columns.length * across, height: rows * down, role: "img", "aria-label": "The jobs" },
    data.jobs.flatMap((job) => job.parents.map((parent) => edge(parent, job))), data.jobs.map(box)));
  const total = (key) => data.jobs.reduce((sum, job) => sum + job[key], 0);
  byId("totals").textContent = `${count(total("jobs"))} jobs ran for ${duration(total("seconds"))} in all. ` +
    `${count(total("reused"))} came from the cache: they had finished before this experiment's last run began.`;
}

// Both texts as nodes, with what is outside their longest common subsequence marked.
function differences(...texts) {
  const [a, b] = texts.map((text) => text.match(/\s+|[\p{sc=Han}\p{sc=Thai}\p{sc=Hira}\p{sc=Kana}]|[\p{L}\p{N}\p{M}]+|[^]/gu) ?? []);
  if (a.length * b.length > 4e6) return texts;
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  const worth = (piece) => (piece.trim() ? 3 : 1);
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + worth(a[i]) : Math.max(common[i + 1][j], common[i][j + 1]);
  const sides = [[], []];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) sides.forEach((side) => side.push(a[i])), i++, j++;
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) sides[0].push(html("mark", {}, a[i++]));
    else sides[1].push(html("mark", {}, b[j++]));
  }
  return sides;
}

let [waiting, searchable] = [[], null];
const compared = () => ["left", "right"].map((id) => Number(byId(id).value));
const gain = (line, [left, right]) => data.chrf[right][line] - data.chrf[left][line];

// For each system, the reason for each line of its review, worst first, and whether it is a fault.
const reviews = data.reviews.map((rows) => new Map(rows));

const reasonFor = ({ reason, fault }) => html("div", { class: `reason ${fault ? "fault" : "quiet"}` }, `${fault ? "Fault" : "Check"}: ${reason}`);

function listSentences() {
  const [pair, wanted, order] = [compared(), byId("search").value.normalize().toLowerCase(), byId("order").value];
  const texts = [data.source, data.reference, ...data.outputs];
  if (wanted) searchable ??= texts.map((lines) => lines.map((line) => line.toLowerCase()));
  const shown = [0, 1, ...pair.map((n) => n + 2)];
  const faults = [...reviews[pair[1]].keys()].filter((line) => reviews[pair[1]].get(line).fault);
  const lines = order === "faults" ? faults : [...(order === "review" ? reviews[pair[1]] : data.source).keys()];
  waiting = lines.filter((line) => !wanted || shown.some((n) => searchable[n][line].includes(wanted)));
  if (order === "gain" || order === "loss") waiting.sort((a, b) => (gain(a, pair) - gain(b, pair)) * (order === "gain" ? -1 : 1));
  const first = data.source.length < data.lines ? "the first " : "";
  byId("found").textContent = `${count(waiting.length)} of ${first}${count(data.source.length)} lines`;
  const names = ["Line", "Source and reference", ...pair.map((n) => data.rows[n].system), "chrF gain"];
  byId("sentences").tHead.replaceChildren(html("tr", {}, names.map((name) => html("th", {}, name))));
  byId("sentences").tBodies[0].replaceChildren();
  showMore();
}

function showMore() {
  const pair = compared();
  const text = (side, content, style = "") => html("div", { lang: data.langs[side], dir: "auto", class: style }, content);
  for (const line of waiting.splice(0, PAGE)) {
    const [left, right] = differences(...pair.map((n) => data.outputs[n][line]));
    const change = gain(line, pair);
    const reasons = pair.map((n) => (reviews[n].has(line) ? [reasonFor(reviews[n].get(line))] : []));
    byId("sentences").tBodies[0].append(html("tr", {},
      html("td", {}, String(line + 1)),
      html("td", {}, text(0, data.source[line]), text(1, data.reference[line], "quiet")),
      html("td", { class: "left" }, text(1, left), ...reasons[0]),
      html("td", { class: "right" }, text(1, right), ...reasons[1]),
      html("td", {}, `${change > 0 ? "+" : ""}${change.toFixed(1)}`)));
  }
  byId("more").hidden = !waiting.length;
}

drawHeading();
drawScores();
drawLengths();
byId("attention").hidden = !data.attention.length;
byId("mapped").append(...data.attention.map(({ system }, n) => html("option", { value: n }, system)));
byId("mapped").addEventListener("input", listMaps);
byId("sentence").addEventListener("input", drawMap);
if (data.attention.length) listMaps();
byId("learning").hidden = !data.curves.length;
byId("curves").append(...data.curves.map(drawCurve));
drawGraph();
for (const id of ["left", "right"]) byId(id).append(...data.rows.map((row, n) => html("option", { value: n }, row.system)));
const chosen = data.rows.findIndex((row) => row.system === data.story?.chosen);
byId("right").value = chosen > 0 ? chosen : data.rows.length - 1;
byId("controls").addEventListener("input", listSentences);
byId("controls").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
listSentences();
