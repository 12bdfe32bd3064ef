import { Eye, Route } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { figure } from "../format";
import { api } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Empty, Heading, Pending } from "../parts/Layout";
import { canDrive, describe, Status } from "../runs/Status";
import { RuntimeBadge } from "./Runtime";

export function GaragePage() {
  const runs = useAnswer(() => api().GET("/api/runs"), 2000);
  const sets = useAnswer(() => api().GET("/api/skill-sets"), 2000).data ?? [];
  const sessions = useAnswer(() => api().GET("/api/sessions"), 2000).data ?? [];
  const robots = useAnswer(() => api().GET("/api/runtimes"), 2000).data ?? [];
  const ready = runs.data?.filter(canDrive);
  const isTaken = (id: string) => sessions.some((each) => each.run === id && each.has_driver);
  return (
    <main class="page">
      <Heading title="Drive" lead="Choose a robot with all its skills, or one policy." />
      <Pending of={runs} />
      {ready?.length === 0 && robots.length === 0 && (
        <Empty Icon={Route} title="Nothing to drive yet">
          <p>A run can be driven from its first checkpoint on, while it is still training.</p>
          <a class="button primary" href="#/runs">
            Go to runs
          </a>
        </Empty>
      )}
      <Group title="Connected robots">
        {robots.map(({ id, robot, real, driver, state, tasks }) => (
          <Choice
            key={id}
            id={`runtime:${id}`}
            name={robot}
            taken={isTaken(id)}
            badge={<RuntimeBadge real={real} />}
          >
            {[driver, state, tasks.join(", ")].filter(Boolean).join(" · ")}
          </Choice>
        ))}
      </Group>
      <Group title="All of a robot's skills, in simulation">
        {sets.map(({ id, robot, skills }) => (
          <Choice
            key={id}
            id={`skills:${id}`}
            name={robot}
            taken={isTaken(id)}
            badge={<span class="badge good">{skills.length} skills</span>}
          >
            <span title={skills.map((skill) => skill.name).join("\n")}>
              {skills.map((skill) => skill.task).join(" · ")}
            </span>
          </Choice>
        ))}
      </Group>
      <Group title="One policy, in simulation">
        {(ready ?? []).map((run) => (
          <Choice
            key={run.id}
            id={run.id}
            name={run.name}
            taken={isTaken(run.id)}
            badge={<Status run={run} />}
          >
            {describe(run)} · {figure(run.steps)} steps
          </Choice>
        ))}
      </Group>
    </main>
  );
}

function Group({ title, children }: { title: string; children: VNode[] }) {
  if (children.length === 0) return null;
  return (
    <section class="stack" aria-label={title}>
      <h3>{title}</h3>
      <div class="grid">{children}</div>
    </section>
  );
}

type Props = {
  id: string;
  name: string;
  taken: boolean;
  badge: VNode;
  children: ComponentChildren;
};

function Choice({ id, name, taken, badge, children }: Props) {
  return (
    <a class="card stack choice" href={`#/drive/${id}`}>
      <header class="spread">
        <h2>{name}</h2>
        {badge}
      </header>
      <footer class="spread">
        <p>{children}</p>
        <span class="button small">
          {taken ? <Eye size={14} /> : <Route size={14} />} {taken ? "Watch" : "Drive"}
        </span>
      </footer>
    </a>
  );
}
