import { useSignal } from "@preact/signals";
import { OctagonX } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { api, ask, type Schema } from "../gateway/api";
import { type Command, Controls, type Intent } from "../input/controls";
import { preferences } from "../input/preferences";
import { TouchStick } from "../input/Sticks";
import { toVelocity } from "../input/shaping";
import { Press } from "../parts/Press";
import { Viewport } from "../view/Viewport";
import { Banner } from "./Banner";
import type { Link } from "./link";
import { Policy } from "./Policy";
import { SensorsAtRest } from "./SensorsAtRest";
import { Telemetry } from "./Telemetry";
import { Toolbar } from "./Toolbar";
import { type Inputs, Tuning } from "./Tuning";

type Stage = Schema["Stage"];
type Props = { link: Link; runId: string; stage: Stage; onRestart: () => void };

export function Cockpit({ link, runId, stage, onRestart }: Props) {
  const controls = useMemo(() => new Controls(), []);
  const inputs = useSignal<Inputs>({});
  const onCommand = (command: Command) => obey(link, command);
  const hasSliders = Object.keys(stage.inputs).length > 0;
  // A new turn at the controls starts from rest, whatever the last one left the sliders at.
  useEffect(() => {
    inputs.value = {};
  }, [link.shown.value?.driver]);
  useEffect(() => {
    const onIntent = ({ source, axes }: Intent) =>
      link.drive({
        hold: source !== null,
        velocity: toVelocity(axes, stage.velocity_range, preferences.peek().speed),
        inputs: inputs.peek(),
      });
    return controls.listen(onIntent, onCommand);
  }, []);
  return (
    <main class={`cockpit ${hasSliders ? "with-sliders" : ""}`}>
      <Banner
        link={link}
        sensorsAtRest={stage.sensors_at_rest}
        stuckKey={controls.keyboard.stuck.value.size > 0}
        onEngage={() => onCommand("engage")}
        onRestart={onRestart}
      />
      <section class={`world ${link.stale.value ? "stale" : ""}`}>
        <Viewport scenery={stage} poses={() => link.frame?.poses} />
        <header>
          <Policy link={link} runId={runId} />
          <Press class="stop" urgent onPress={() => onCommand("stop")}>
            <OctagonX size={20} /> Stop
          </Press>
        </header>
        <footer>
          {stage.velocity_range ? (
            <TouchStick controls={controls} name="move" />
          ) : (
            hasSliders && <TouchStick controls={controls} name="move" label="hold" />
          )}
          <Toolbar link={link} stage={stage} onCommand={onCommand} />
          {stage.velocity_range && <TouchStick controls={controls} name="turn" />}
        </footer>
      </section>
      <aside>
        <SensorsAtRest names={stage.sensors_at_rest} />
        <Tuning link={link} stage={stage} inputs={inputs} />
        <Telemetry link={link} stage={stage} />
      </aside>
    </main>
  );
}

function obey(link: Link, command: Command) {
  if (command === "stop") {
    link.act("stop");
    // The link may be down while the gateway can still be reached.
    const params = { path: { session_id: link.session } };
    if (link.stale.peek()) ask(() => api().POST("/api/sessions/{session_id}/stop", { params }));
  } else if (link.stale.peek()) {
    // Sent now, it could arrive much later, when nobody expects it.
  } else if (command !== "engage") {
    link.act(command === "pause" && link.frame?.paused ? "play" : command);
  } else if (!link.driving) {
    link.act("take");
  } else if (link.frame?.stop) {
    link.act("arm");
  }
}
