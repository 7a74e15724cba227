// The report of a trace, whose frames were worked out in Python.

/** @type {Scene & {frames: Frame[]}} */
const recorded = JSON.parse(byId("data").textContent ?? "");
new Player((number) => drawFrame(recorded, recorded.frames[number])).show(0);
