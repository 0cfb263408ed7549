import { element } from "./dom.js";

export const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#555555"];

// Plotly and Leaflet read tags in a label.
export const plain = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

// A logger may have hundreds of columns. Past so many charts, only those near the screen are drawn.
const ALWAYS_DRAWN = 12;

// A card for each chart. They are kept between updates, so that a zoom stays.
export class Charts {
  root = element("div", "cards");
  #cards = new Map();
  #watcher = new IntersectionObserver((changes) => changes.forEach((change) => this.#scrolled(change)), { rootMargin: "300px" });

  // Each has a title, a unit and lines. It may have a latest value, the width of its bars, and a key if titles repeat.
  show(charts) {
    const keys = new Set(charts.map((chart) => chart.key ?? chart.title));
    for (const [key, card] of this.#cards) {
      if (!keys.has(key)) {
        this.#watcher.unobserve(card);
        Plotly.purge(card.lastChild);
        card.remove();
        this.#cards.delete(key);
      }
    }
    const cards = charts.map((chart) => this.#card(chart.key ?? chart.title, chart.title));
    cards.forEach((card, index) => {
      card.chart = charts[index];
      card.querySelector(".latest").textContent = card.chart.latest ?? "";
      if (index < ALWAYS_DRAWN || card.isNear) draw(card.lastChild, card.chart);
    });
  }

  #card(key, title) {
    if (!this.#cards.has(key)) {
      const heading = element("h2", "", title, element("span", "latest"));
      this.#cards.set(key, this.root.appendChild(element("section", "card", heading, element("div", "chart"))));
      this.#watcher.observe(this.#cards.get(key));
    }
    return this.#cards.get(key);
  }

  #scrolled({ target: card, isIntersecting }) {
    card.isNear = isIntersecting;
    if (card.isNear && card.isConnected) draw(card.lastChild, card.chart);
  }
}

function draw(area, { unit, lines, bars, dots, named, fromZero }) {
  const traces = lines.map(({ name, times, values, colour }) => ({
    name: plain(name),
    x: times.map((time) => new Date(time).toISOString().slice(0, -1)),
    y: values,
    ...(bars
      ? { type: "bar", width: bars * 0.9, offset: 0, marker: { color: colour } }
      : { mode: dots ? "markers" : "lines+markers", line: { width: 1.6, color: colour }, marker: { color: colour, size: dotSizes(values, dots) } }),
  }));
  const showlegend = named || lines.length > 1;
  area.style.height = `${11.5 + (showlegend ? 1.2 * Math.min(lines.length, 8) : 0)}rem`;
  const layout = {
    height: area.clientHeight,
    width: area.clientWidth,
    uirevision: "kept",
    margin: { l: 10, r: 10, t: 6, b: 10 },
    font: { family: "system-ui, sans-serif", size: 11, color: "#5c6773" },
    colorway: COLOURS,
    barmode: "stack",
    hovermode: "x",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    showlegend,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { type: "date", automargin: true, nticks: 5, tickangle: 0, gridcolor: "#eef1f4" },
    yaxis: { title: { text: plain(unit) }, automargin: true, gridcolor: "#eef1f4", rangemode: fromZero ? "tozero" : "normal" },
  };
  const isNew = !area.on;
  Plotly.react(area, traces, layout, { displayModeBar: false });
  if (isNew) area.on("plotly_relayout", narrowRange);
}

// A zoom becomes the page's range, so that finer data is fetched.
function narrowRange(change) {
  if (!("xaxis.range[0]" in change)) return;
  const [page, text] = location.hash.split("?");
  const query = new URLSearchParams(text);
  // Plotly leaves out the zeros at the end of a time.
  const instant = (text) => (text.replace(" ", "T") + "0000-00-00T00:00:00".slice(text.length)).slice(0, 19);
  query.delete("last");
  query.set("since", instant(change["xaxis.range[0]"]));
  query.set("until", instant(change["xaxis.range[1]"]));
  location.hash = `${page}?${query}`;
}

// A value between two gaps has no line to show it.
const dotSizes = (values, always) =>
  values.map((_, at) => (always || ((values[at - 1] ?? null) === null && (values[at + 1] ?? null) === null) ? 5 : 0));
