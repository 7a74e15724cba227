"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const lines = [...byId("steps").querySelectorAll("tbody tr")];
const last = data.frames.length - 1;
let current = 0;
let timer = null;

// A circle for class −1 and a triangle for +1, as path data.
function marker(x, y, target) {
  const r = data.radius;
  if (target) return `M${x} ${y - 1.2 * r}l${1.15 * r} ${2 * r}h${-2.3 * r}z`;
  return `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
}

function drawTicks(id, ticks, position) {
  byId(id).replaceChildren(...ticks.map(([place, label]) => {
    const text = document.createElementNS(byId("stage").namespaceURI, "text");
    const [x, y] = position(place);
    text.setAttribute("x", x);
    text.setAttribute("y", y);
    text.textContent = label;
    return text;
  }));
}

function drawFrame(frame) {
  for (const id of ["region", "before", "after", "pocket"]) byId(id).setAttribute("d", frame[id]);
  // With w = 0 and b = 0 there is no boundary and no positive region, and neither side has a colour.
  byId("ground").style.opacity = frame.blank ? 0 : 1;
  const dots = ["", ""];
  data.points.forEach(([x, y], i) => {
    dots[data.targets[i]] += marker(x, frame.heights ? frame.heights[i] : y, data.targets[i]);
  });
  byId("wrong").style.display = frame.wrong ? "" : "none";
  if (frame.wrong) {
    const [x, y, target] = frame.wrong;
    byId("wrong").setAttribute("cx", x);
    byId("wrong").setAttribute("cy", y);
    dots[target] += marker(x, y, target);
  }
  dots.forEach((path, target) => byId(`dots-${target}`).setAttribute("d", path));
  drawTicks("y-ticks", frame.yTicks || data.yTicks, (y) => [-6, y + 4]);
  byId("arithmetic").textContent = frame.text.join("\n");
}

function show(number) {
  lines[current].removeAttribute("aria-current");
  current = Math.max(0, Math.min(last, number));
  lines[current].setAttribute("aria-current", "step");
  byId("slider").value = current;
  byId("steps").scrollTop = lines[current].offsetTop - byId("steps").clientHeight / 2;
  drawFrame(data.frames[current]);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (current === last) show(0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => {
    show(current + 1);
    if (current === last) pause();
  }, last > 30 ? 250 : 1000);
}

function goTo(number) {
  pause();
  show(number);
}

byId("play").onclick = () => (timer ? pause() : play());
byId("back").onclick = () => goTo(current - 1);
byId("next").onclick = () => goTo(current + 1);
byId("slider").oninput = (event) => goTo(Number(event.target.value));
lines.forEach((line, number) => (line.onclick = () => goTo(number)));
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault(); // or a focused slider would move a second time
  goTo(current + move);
};
drawTicks("x-ticks", data.xTicks, (x) => [x, 318]);
show(0);
