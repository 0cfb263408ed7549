import { card, code, counts, duration, element, fill, link, number, table, tag } from "../dom.js";

const ALARMS = {
  clone_alarm: "clone alarm",
  undervoltage: "undervoltage",
  outbox_failing: "cannot write its outbox",
  dropped_readings: "has dropped readings",
  damaged_outboxes: "had a damaged outbox",
  quarantined_readings: "has readings in quarantine",
};

export default function () {
  const root = element("div", "stack");

  function update({ time, storing, nodes, custom }, query) {
    const chosen = query.get("node");
    const shown = nodes.filter(({ node }) => !chosen || node === chosen);
    const online = nodes.filter((node) => node.online).length;
    fill(
      root,
      storing ? [] : card("No gateway is storing", "Start it with ", code("asconlink gateway SITE"), ", or see its log."),
      shown.length
        ? card(
            chosen ?? `${number(online)} of ${number(nodes.length)} nodes online`,
            table(["Node", "State", "Last seen", "Suite", "Backlog", "Sources", "Alarms"], shown.map((node) => row(node, time))),
          )
        : card("No node yet", "Enrol one with ", code("asconlink enroll SITE NAME"), " while the gateway runs."),
      custom.length
        ? card(
            "Latest custom readings",
            table(["Time", "Source", "Data"], custom.map((r) => [r.time, [r.source, " ", ...recorded(r)], code(JSON.stringify(r.data))])),
          )
        : [],
    );
  }

  return { data: "fleet", root, update };
}

const recorded = (reading) => (reading.clock === "recorded" ? [tag("recorded", "mark")] : []);

function row(node, time) {
  const source = (name) =>
    node.failing_sources.includes(name) ? tag(`${name}: failing`, "bad") : tag(name, name.startsWith("simulated") ? "mark" : "");
  const alarms = Object.keys(ALARMS).filter((key) => node[key]).map((key) => tag(ALARMS[key], "bad"));
  return [
    link("fleet", node.node),
    // On a phone, the last columns are out of sight.
    [tag(node.state, { online: "good", offline: "bad" }[node.state]), ...(alarms.length || node.failing_sources.length ? [tag("alarm", "bad")] : [])],
    node.last_seen && `${duration((time - Date.parse(node.last_seen)) / 1000)} ago`,
    node.suite,
    number(node.outbox_readings),
    node.sources.map(source),
    [...alarms, Object.keys(node.rejections).length ? `rejected: ${counts(node.rejections)}` : ""],
  ];
}
