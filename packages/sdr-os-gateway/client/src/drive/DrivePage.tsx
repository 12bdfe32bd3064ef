import { useEffect, useMemo } from "preact/hooks";
import { api, ask, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Pending } from "../parts/Layout";
import { Cockpit } from "./Cockpit";
import { Link } from "./link";

/** ms */
const LOOK_AGAIN = 1000;
const NOT_CONNECTED = {
  cause: "that robot is not connected.",
  fix: "If its sdr-os-deploy was started again, choose it anew on the Drive page.",
};

/** `id` is a run's, or `skills:` or `runtime:` and that of a set of skills or of a robot. */
export function DrivePage({ id }: { id: string }) {
  const runId = id.includes(":") ? undefined : id;
  const answer = useAnswer(() => join(id));
  if (answer.data && !answer.problem) {
    const { session, stage } = answer.data;
    return (
      <Connected key={session} {...{ id, runId, session, stage }} onRestart={answer.refresh} />
    );
  }
  return (
    <main class="page narrow">
      <Pending of={answer} />
      {answer.problem && (
        <button type="button" onClick={answer.refresh} disabled={answer.busy}>
          Try again
        </button>
      )}
    </main>
  );
}

async function open(id: string) {
  const [subject, key = ""] = id.split(":");
  if (subject === "runtime") {
    const { data, error, response } = await api().GET("/api/sessions");
    const found = data?.find((session) => session.run === key);
    if (found || !data) return { data: found, error, response };
    return { data: undefined, error: NOT_CONNECTED, response: new Response(null, { status: 404 }) };
  }
  if (subject !== "skills") return api().POST("/api/sessions", { body: { run: id } });
  return api().POST("/api/skill-sets/{set_id}/session", { params: { path: { set_id: key } } });
}

/** Everyone who opens the same thing shares one session of it. */
async function join(id: string) {
  const opened = await open(id);
  if (!opened.data) return { error: opened.error, response: opened.response };
  const session = opened.data.id;
  const params = { path: { session_id: session } };
  const reply = await api().GET("/api/sessions/{session_id}/stage", { params });
  return { ...reply, data: reply.data && { session, stage: reply.data as Schema["Stage"] } };
}

type Props = {
  id: string;
  runId?: string;
  session: string;
  stage: Schema["Stage"];
  onRestart: () => void;
};

function Connected({ id, session, ...rest }: Props) {
  const link = useMemo(() => new Link(session), [session]);
  useEffect(() => {
    const leave = () => link.leave();
    addEventListener("pagehide", leave);
    return () => {
      removeEventListener("pagehide", leave);
      link.close();
    };
  }, [link]);
  // A robot that has called again has a new session, and only that one's Stop reaches it.
  useEffect(() => {
    if (!rest.stage.runtime || !link.ended.value) return;
    const look = async () => (await ask(() => open(id))).data && rest.onRestart();
    const timer = setInterval(look, LOOK_AGAIN);
    return () => clearInterval(timer);
  }, [link.ended.value]);
  return <Cockpit link={link} {...rest} />;
}
