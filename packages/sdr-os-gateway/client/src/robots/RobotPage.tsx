import { Play, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, ask, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Facts } from "../parts/Facts";
import { FormDialog } from "../parts/FormDialog";
import { Heading, Pending } from "../parts/Layout";
import { Notice } from "../parts/Notice";
import { amend } from "../runs/draft";
import { StartDialog } from "../runs/StartDialog";
import { Viewport } from "../view/Viewport";
import { Outcome } from "./RobotsPage";

/** An uploaded robot in its stance, with what `sdr-os robots check` says of it. */
export function RobotPage({ name }: { name: string }) {
  const params = { path: { robot: name } };
  const answer = useAnswer(() => api().GET("/api/uploads/{robot}/stance", { params }));
  const uploads = useAnswer(() => api().GET("/api/uploads")).data;
  const [dialog, setDialog] = useState<"train" | "delete">();
  const robot = uploads?.robots.find((each) => each.name === name);
  const stance = answer.data as Schema["Stance"] | undefined;
  const close = () => setDialog(undefined);

  function train() {
    amend({ robot: name, ...(robot?.arm && { task: "reach" }) });
    setDialog("train");
  }
  async function remove() {
    const { problem } = await ask(() => api().DELETE("/api/uploads/{robot}", { params }));
    if (!problem) location.assign("#/robots");
    return problem;
  }
  return (
    <main class="page">
      {robot && (
        <Heading back="robots" title={name} lead={<Outcome robot={robot} />}>
          <button type="button" onClick={() => setDialog("delete")}>
            <Trash2 size={16} /> Delete
          </button>
          <button type="button" class="primary" onClick={train}>
            <Play size={16} /> Train it
          </button>
        </Heading>
      )}
      <Pending of={answer} />
      {robot && stance && (
        <div class="grid charts">
          <section class="world stance">
            <Viewport scenery={stance} poses={() => stance.poses} />
          </section>
          <Findings robot={robot} />
        </div>
      )}
      {dialog === "train" && <StartDialog onClose={close} />}
      {dialog === "delete" && (
        <FormDialog title={`Delete ${name}?`} action="Delete it" onSubmit={remove} onClose={close}>
          <p>Runs that have begun keep their own copy.</p>
        </FormDialog>
      )}
    </main>
  );
}

function parts({ arm, feet }: Schema["Upload"]): [string, string][] {
  if (!arm) return [["Feet", feet.join(", ") || "none"]];
  const { tool, gripper } = arm;
  const offset = tool.offset.map((metres) => (1000 * metres).toFixed(0)).join(", ");
  return [
    ["Reach", `${arm.reach_m.toFixed(2)} m`],
    ["Tool", `${offset} mm in ${tool.link}`],
    ["Gripper", gripper ? `${gripper.joint}, with ${gripper.fingers.join(" and ")}` : "none"],
  ];
}

function Findings({ robot }: { robot: Schema["Upload"] }) {
  return (
    <section class="card stack">
      <h2>The check</h2>
      <Facts
        facts={[
          ["File", robot.file],
          ["Mass", `${robot.mass_kg.toFixed(2)} kg`],
          ...parts(robot),
          [`${robot.joints.length} driven joints`, robot.joints.join(", ")],
        ]}
      />
      {robot.warnings.map((cause) => (
        <Notice key={cause} tone="warn" problem={{ cause, fix: "" }} />
      ))}
      <h3>{robot.repairs.length ? "Repairs" : "It needed no repair"}</h3>
      {robot.repairs.map((repair) => (
        <p key={repair}>{repair}</p>
      ))}
    </section>
  );
}
