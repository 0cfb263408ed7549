import { Charts } from "../charts.js";
import { card, code, element, fill, number, tag } from "../dom.js";

export default function () {
  const [heading, charts] = [element("div"), new Charts()];

  function update({ node, choices, marks, charts: found, looks, cut }) {
    const keys = Object.keys(found);
    charts.show(keys.map((key) => ({ ...looks[key], key, lines: found[key], latest: latest(found[key], looks[key]) })));
    if (keys.length) {
      const notes = [...marks, ...(cut ? ["too many series to draw them all"] : [])];
      fill(heading, element("p", "note", `Weather of ${node}, in UTC `, notes.map((note) => tag(note, "mark"))));
    } else if (choices.includes(node)) {
      fill(heading, card(`No weather from ${node} in this range`, "Choose a longer range. A file's readings keep their own dates."));
    } else {
      fill(heading, card("No weather yet", "Run a node with ", code("--source auto"), " or ", code("--source simulated-weather"), "."));
    }
  }

  return { data: "weather", root: element("div", "stack", heading, charts.root), update, close: () => charts.show([]) };
}

// Only a known quantity has a usual number of digits.
function latest(lines, { digits, unit }) {
  if (lines.length > 1) return null;
  const value = lines[0].values.at(-1);
  return digits === undefined ? `${Number(value.toPrecision(10))} ${unit}`.trim() : number(value, digits, unit);
}
