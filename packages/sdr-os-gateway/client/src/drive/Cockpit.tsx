import { useSignal } from "@preact/signals";
import { OctagonX } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { api, ask, type Schema } from "../gateway/api";
import {
  AT_REST,
  type Command,
  Controls,
  type Intent,
  isForSkill,
  type SkillCommand,
} from "../input/controls";
import { preferences } from "../input/preferences";
import { TouchStick } from "../input/Sticks";
import { Press } from "../parts/Press";
import { toast } from "../parts/Toast";
import type { Handle } from "../view/marker";
import { Viewport } from "../view/Viewport";
import { Arming } from "./arming";
import { Banner } from "./Banner";
import { ClipBar } from "./ClipBar";
import { GoalHandle } from "./GoalControls";
import { Goal } from "./goal";
import type { Link } from "./link";
import { isArmable, nextStep } from "./operating";
import { Policy, Title } from "./Policy";
import { SensorsAtRest } from "./SensorsAtRest";
import { SkillBar } from "./SkillBar";
import { goalOf, modeFor, named, ofKind, sliders, steer } from "./skills";
import { Telemetry } from "./Telemetry";
import { Toolbar } from "./Toolbar";
import { type Inputs, Tuning } from "./Tuning";

type Stage = Schema["Stage"];
type Props = { link: Link; runId?: string; stage: Stage; onRestart: () => void };

/** A real robot starts slowly on every visit, whatever speed a simulation was left at. */
const FIRST_REAL_SPEED = 0.3;

export function Cockpit({ link, runId, stage, onRestart }: Props) {
  const controls = useMemo(() => new Controls(), []);
  const arming = useMemo(() => new Arming(), []);
  const inputs = useSignal<Inputs>({});
  const goal = useMemo(() => {
    const input = goalOf(stage);
    return input && new Goal(input, () => link.frame?.inputs.goal);
  }, []);
  const handle = useSignal<Handle>();
  const jumpHeight = useSignal<number>();
  const realSpeed = useSignal(FIRST_REAL_SPEED);
  const speed = stage.runtime?.real ? realSpeed : undefined;
  const onAsk = (mode: string) =>
    link.ask(mode, named(stage, mode)?.kind === "jump" ? jumpHeight.peek() : undefined);
  const onCommand = (command: Command) => {
    if (!isForSkill(command)) return obey(link, command);
    const step = command === "stand" && nextStep(link.frame);
    if (step) return link.operate(step);
    const mode = link.frame && modeFor(command, stage, link.frame.skills);
    if (mode) onAsk(mode);
  };
  const hasSliders = Object.keys(sliders(stage)).length > 0;
  const hasSticks = stage.velocity_range || goal || ofKind(stage, "pose").length > 0;
  const isPosing = named(stage, link.shown.value?.skills.mode)?.kind === "pose";
  // A new turn at the controls starts from rest, whatever the last one left the sliders at.
  useEffect(() => {
    inputs.value = {};
  }, [link.shown.value?.driver]);
  const refusal = link.shown.value?.runtime?.refusal;
  useEffect(() => {
    if (refusal && link.driving) toast({ cause: refusal, fix: "" });
  }, [refusal]);
  useEffect(() => {
    const onIntent = (intent: Intent) => {
      const mayArm =
        link.driving && !link.stale.peek() && !document.hidden && isArmable(link.frame, stage);
      if (arming.update(mayArm, controls.isEngaging(), performance.now()))
        link.operate("arm_robot");
      const mode = link.frame?.skills.mode ?? stage.task;
      const pace = speed?.peek() ?? preferences.peek().speed;
      const steered = steer(stage, mode, intent, pace);
      const mayMove = link.driving && !link.frame?.stop;
      const point = goal?.steer(mayMove ? intent : AT_REST, pace, performance.now());
      if (point) steered.inputs.goal = point;
      link.drive({
        hold: intent.source !== null || point !== undefined,
        velocity: steered.velocity,
        inputs: { ...inputs.peek(), ...steered.inputs },
      });
    };
    return controls.listen(onIntent, onCommand);
  }, []);
  return (
    <main
      class={`cockpit ${hasSliders ? "with-sliders" : ""} ${stage.runtime?.real ? "real" : ""}`}
    >
      <Banner
        link={link}
        stage={stage}
        stuckKey={controls.keyboard.stuck.value.size > 0}
        onEngage={() => onCommand("engage")}
        arming={arming}
        onAsk={onAsk}
        onRestart={onRestart}
      />
      <section class={`world ${link.stale.value ? "stale" : ""}`}>
        {stage.shapes.length > 0 || !stage.runtime ? (
          <Viewport
            scenery={stage}
            poses={() => link.frame?.poses}
            ghost={() => link.frame?.ghost}
            goal={goal && (() => goal.position)}
            onHandle={(seen) => {
              handle.value = seen;
            }}
            measured={stage.runtime !== null}
          />
        ) : (
          <p class="undrawn" role="note">
            The gateway has no run of this robot, so it cannot draw it. Its joints are listed under
            Motors.
          </p>
        )}
        {goal && link.driving && !link.shown.value?.stop && (
          <GoalHandle goal={goal} handle={handle} />
        )}
        <header>
          {runId ? <Policy link={link} runId={runId} /> : <Title link={link} stage={stage} />}
          <Press class="stop" urgent onPress={() => onCommand("stop")}>
            <OctagonX size={20} /> Stop
          </Press>
        </header>
        <footer>
          {hasSticks ? (
            <TouchStick controls={controls} name="move" label={isPosing ? "lean" : "move"} />
          ) : (
            hasSliders && <TouchStick controls={controls} name="move" label="hold" />
          )}
          <Toolbar link={link} stage={stage} onCommand={onCommand} />
          {hasSticks && (
            <TouchStick
              controls={controls}
              name="turn"
              label={goal ? "lift" : isPosing ? "twist, lift" : "turn"}
              lifts={isPosing || goal !== undefined}
            />
          )}
          <SkillBar link={link} stage={stage} onAsk={onAsk} />
        </footer>
      </section>
      <aside>
        <ClipBar link={link} stage={stage} onAsk={onAsk} />
        <SensorsAtRest names={stage.sensors_at_rest} />
        <Tuning
          link={link}
          stage={stage}
          inputs={inputs}
          jumpHeight={jumpHeight}
          speed={speed}
          goal={goal}
        />
        <Telemetry link={link} stage={stage} />
      </aside>
    </main>
  );
}

function obey(link: Link, command: Exclude<Command, SkillCommand>) {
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
  } else if (link.frame?.stop && !link.frame.runtime) {
    link.act("arm");
  }
}
