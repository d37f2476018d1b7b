// One box's wiring, and, once it is connected, its live inputs, its outputs and its calibration.

import { ask, badge, button, card, field, figure, fill, h, heading, input, number, table, toast, warning, words } from "./dom.js";
import { isFree, lab } from "./live.js";
import { history } from "./plots.js";
import { call } from "./socket.js";
import { lamp } from "./tile.js";

async function calibrate(ticket, valve) {
  const title = `Calibrate ${words(valve)}`, grams = [];
  let given, step;
  const look = (action, weights = grams) => call("calibrate", { ticket, valve, ...given, grams: weights, action });
  const began = await ask(title, [
    h("p", {}, "You will weigh a few batches of drops. Flush the tube first, until no air is left."),
    field("The reward that sessions give", input("reward", { required: true, placeholder: "such as 0.3 mL or 10 uL" })),
    field("Density of the liquid (g/mL)", number("density", { value: 1, required: true }))], "Begin", async (values) => {
    given = values;
    step = await look("look");
  });
  while (began && step.drops) {
    const state = h("span.muted", {}, "Put an empty, zeroed cup under the spout.");
    const dispense = button(`Dispense ${step.drops} drops of ${step.open}`, async () => {
      state.textContent = "Dispensing…";
      await look("dispense").finally(() => (state.textContent = "Empty and zero the cup before you dispense again."));
      state.textContent = "Done. Weigh the cup.";
    }, "primary");
    const weighed = await ask(`${title}: batch ${grams.length + 1} of ${step.of}`,
      [h(".row", {}, dispense, state), field("Weight of the liquid (g)", number("grams", { required: true }))], "Next", async (values) => {
        step = await look("look", [...grams, values.grams]);
        grams.push(values.grams);
      });
    await call("drive", { ticket, action: "stop" });
    if (!weighed) return false;
  }
  return began && ask(title, [
    h("p", {}, `The flow is ${step.flow}, so ${given.reward} takes ${figure(step.open_ms)} ms.`),
    history([{ label: "weighed", points: step.points }], { label: "Open time (ms)" }, { label: "Drop (µL)" })],
  "Save", () => look("store"));
}

function boxPanel(panel, box) {
  let link = null, lamps = [], faults = h("div"), gone = false;
  const drive = (action, name, seconds) => call("drive", { ticket: link.ticket, action, name, seconds });

  async function release() {
    const tickets = link ? [link.ticket] : [];
    link = null;
    await call("release", { tickets });
  }

  async function connect() {
    link = await call("connect", { box });
    if (gone) return release();
    await draw();
    watch(link);
  }

  async function watch(mine) {
    let before = null;
    while (link === mine) {
      try {
        const now = await call("levels", { ticket: mine.ticket });
        const moved = new Set(Object.keys(now.changes).filter((name) => before && now.changes[name] > before[name]));
        for (const { name, show } of lamps) {
          show(now.active[name], moved, name in now.volts ? `${now.volts[name].toFixed(2)} V` : now.changes[name] || "");
        }
        if (faults.childElementCount !== now.faults.length) fill(faults, now.faults.map((text) => warning(text, "bad")));
        before = now.changes;
      } catch ({ message }) {
        if (link !== mine) return;
        toast(`${box} is disconnected. ${message}`, "bad");
        return release().then(draw, () => {});
      }
      await new Promise((wake) => setTimeout(wake, 80));
    }
  }

  function outputTools({ name, type, holds }) {
    const flush = () => ask(`Flush ${words(name)}`, field("Seconds open", number("seconds", { value: 5, required: true })), "Flush",
      ({ seconds }) => void drive("flush", name, seconds).catch(({ message }) => toast(message, "bad")));
    const onchange = ({ target }) => drive(target.checked ? "on" : "off", name).catch(({ message }) => {
      target.checked = false;
      toast(message, "bad");
    });
    return h(".tools", {},
      holds && h("label.choice", {}, input("hold", { type: "checkbox", onchange }), "hold on"),
      type === "valve" && [
        button("Flush…", flush, "small"),
        button("Calibrate…", async () => {
          if (!(await calibrate(link.ticket, name))) return;
          await release(); // and connect again, to read the new calibration
          await connect();
        }, "small")],
      button({ feeder: "One pellet", valve: "One drop" }[type] ?? "Test", () => drive("fire", name), "small"));
  }

  async function draw() {
    const { lines, warnings } = await call("wiring", { box });
    const inputs = lines.filter(({ direction }) => direction !== "output");
    lamps = inputs.map(({ name }) => lamp(name));
    const tools = link
      ? [button("All outputs off", () => drive("stop").then(draw), "danger"), button("Disconnect", () => release().then(draw))]
      : isFree(box) && button("Connect and check", connect, "primary.solid");
    const boards = Object.entries(link?.boards ?? {}).map(([name, { description, round_trip: trip }]) =>
      h("p", {}, h("b", {}, `${name} `),
        trip ? `answers in ${figure(trip[0])} ms (worst ${figure(trip[1])} ms) ` : "",
        h("span.muted", {}, Object.entries(description).filter(([, value]) => value).map(([key, value]) => `${words(key)}: ${value}`).join(" · "))));
    fill(panel,
      card(null,
        h(".row", {}, h("h2", {}, box), link ? badge("connected", "good") : badge(isFree(box) ? "not connected" : "in a session"), h(".tools", {}, tools)),
        h("p.muted", {}, link ? "Touch each input, and test each output. No session can use these boards until you disconnect."
          : "Connecting moves no output. Take the animal out before you test one."),
        boards, (link?.warnings ?? warnings).map((text) => warning(text)), link && faults),
      h(".sides", {},
        card("Inputs", table([link ? "Input and changes seen" : "Input", "Type", "Line"],
          inputs.map(({ type, line }, i) => [h(".lamps.inputs", {}, lamps[i].node), type, line]))),
        card("Outputs", table(["Output", "Line", "Gives", ""], lines.filter((one) => !inputs.includes(one)).map((one) => [
          words(one.name), one.line,
          [one.amounts.join(", "), one.calibrated && h("small", {}, `calibrated ${one.calibrated}`)],
          link && outputTools(one)])))));
  }

  const show = () => link || draw().catch(({ message }) => fill(panel, warning(message, "bad")));
  show();
  return {
    show,
    close() {
      gone = true;
      release().catch(() => {}); // a lost connection has released it already
    },
  };
}

async function showAttached() {
  const devices = await call("attached");
  const rows = devices.map(({ description, ...keys }) => [description, Object.entries(keys).map((pair) => pair.join(": ")).join(", ")]);
  await ask("Attached devices", rows.length ? table(["Device", "In the rig file"], rows) : h("p", {}, "No Arduino or NI device was found."));
}

export function hardwarePage(main, on, chosen) {
  const box = lab.boxes.find(({ name }) => name === chosen)?.name ?? lab.boxes[0]?.name, panel = h("div");
  fill(main,
    heading("Hardware", "checks and calibration", button("Attached devices", showAttached)),
    h(".tools.tabs", {}, lab.boxes.map(({ name }) =>
      h("a.button", { href: `#hardware/${encodeURIComponent(name)}`, "aria-current": name === box && "true" }, name))),
    panel);
  if (!box) return;
  const { show, close } = boxPanel(panel, box);
  on("phases", show);
  return close;
}
