import { Bot, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Empty, Heading, Pending } from "../parts/Layout";
import { UploadDialog } from "./UploadDialog";

export function RobotsPage() {
  const uploads = useAnswer(() => api().GET("/api/uploads"));
  const [uploading, setUploading] = useState(false);
  const upload = uploads.data && (
    <button type="button" class="primary" onClick={() => setUploading(true)}>
      <Upload size={16} /> Upload a robot
    </button>
  );
  const none = uploads.data?.robots.length === 0;
  return (
    <main class="page">
      <Heading title="Robots" lead="Your own robots, checked and ready to train.">
        {!none && upload}
      </Heading>
      <Pending of={uploads} />
      {none && (
        <Empty Icon={Bot} title="No robot of your own yet">
          <p>Upload a URDF or an MJCF, alone or zipped with its meshes.</p>
          {upload}
        </Empty>
      )}
      <div class="grid">
        {uploads.data?.robots.map((robot) => (
          <a class="card stack choice" key={robot.name} href={`#/robots/${robot.name}`}>
            <header class="spread">
              <h2>{robot.name}</h2>
              <Outcome robot={robot} />
            </header>
            <p>
              {robot.file} · {robot.mass_kg.toFixed(2)} kg · {robot.joints.length} driven joints
            </p>
          </a>
        ))}
      </div>
      {uploading && uploads.data && (
        <UploadDialog limits={uploads.data} onClose={() => setUploading(false)} />
      )}
    </main>
  );
}

export function Outcome({ robot }: { robot: Schema["Upload"] }) {
  const fine = robot.arm ? "An arm" : robot.stands ? "It stands" : "Fixed to the world";
  const fault = robot.arm ? "An arm that fails its check" : "It does not stand";
  return <span class={`badge ${robot.ok ? "good" : "warn"}`}>{robot.ok ? fine : fault}</span>;
}
