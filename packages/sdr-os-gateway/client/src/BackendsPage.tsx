import { Cpu, RefreshCw } from "lucide-preact";
import { sentence } from "./format";
import { api, type Schema } from "./gateway/api";
import { useAnswer } from "./gateway/useAnswer";
import { Facts } from "./parts/Facts";
import { Empty, Heading, Pending } from "./parts/Layout";
import { Notice } from "./parts/Notice";

export function BackendsPage() {
  const backends = useAnswer(() => api().GET("/api/backends"));
  const missing = useAnswer(() => api().GET("/api/backends/missing"));
  const health = useAnswer(() => api().GET("/api/health"));
  const preferred = backends.data?.find((backend) => backend.available);
  const refresh = () => {
    for (const answer of [backends, missing, health]) answer.refresh();
  };
  return (
    <main class="page">
      <Heading title="Backends" lead="The hardware that can train on the gateway's machine.">
        <button type="button" onClick={refresh} disabled={backends.busy}>
          <RefreshCw size={16} /> {backends.busy ? "Probing…" : "Probe again"}
        </button>
      </Heading>
      <Pending of={backends} />
      {health.data?.plugin_problems.map((cause) => (
        <Notice key={cause} problem={{ cause, fix: "" }} />
      ))}
      {backends.data?.length === 0 && (
        <Empty Icon={Cpu} title="No backend is installed">
          <p>Runs can be watched and driven without one. To train, install one of those below.</p>
        </Empty>
      )}
      <div class="grid">
        {backends.data?.map((backend) => (
          <Backend key={backend.name} backend={backend} preferred={backend === preferred} />
        ))}
        {missing.data?.map((backend) => (
          <Missing key={backend.name} backend={backend} />
        ))}
      </div>
    </main>
  );
}

function Missing({ backend }: { backend: Schema["Installable"] }) {
  return (
    <section class="card stack" aria-label={backend.name}>
      <header class="spread">
        <h2>{backend.name}</h2>
        <span class="badge">Not installed</span>
      </header>
      <p>{backend.summary}</p>
      <p>Run this in a clone of SDR_OS, in the gateway's Python environment. Then probe again.</p>
      <code class="command">{backend.command}</code>
    </section>
  );
}

function Backend({ backend, preferred }: { backend: Schema["Backend"]; preferred: boolean }) {
  const available = preferred ? "Available, the default" : "Available";
  return (
    <section class="card stack" aria-label={backend.name}>
      <header class="spread">
        <h2>{backend.name}</h2>
        {backend.mock && <span class="badge warn">Fake device</span>}
        <span class={`badge ${backend.available ? "good" : ""}`}>
          {backend.available ? available : "Not available"}
        </span>
      </header>
      <p>{backend.summary}</p>
      {backend.reason && (
        <Notice tone="warn" problem={{ cause: `${backend.reason}.`, fix: backend.fix ?? "" }} />
      )}
      {backend.warnings.map((cause) => (
        <Notice key={cause} tone="warn" problem={{ cause, fix: "" }} />
      ))}
      <Facts
        facts={[
          ["Device", backend.device],
          ...Object.entries(backend.details).map(([name, text]) => [sentence(name), text] as const),
          ["From", `${backend.distribution} ${backend.version}`],
        ]}
      />
    </section>
  );
}
