import { Pause, Play } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, ofRun, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Notice } from "../parts/Notice";
import { Viewport } from "../view/Viewport";

/** A trial of a finished run's test: the worst one if it failed. */
export function Replay({ id }: { id: string }) {
  const answer = useAnswer(() => api().GET("/api/runs/{run_id}/replay", ofRun(id)));
  const replay = answer.data as Schema["RunReplay"] | undefined;
  return (
    <section class="card stack replay" aria-label="Replay">
      <h2>Replay{replay && ` of ${replay.title}`}</h2>
      <Notice problem={answer.problem} />
      {replay && <Player replay={replay} />}
    </section>
  );
}

function Player({ replay }: { replay: Schema["RunReplay"] }) {
  const { poses, commanded, frame_seconds } = replay;
  const [playing, setPlaying] = useState(!matchMedia("(prefers-reduced-motion)").matches);
  const [frame, setFrame] = useState(0);
  const shown = useRef(frame);
  shown.current = frame;

  // A plain effect would be cleaned up a frame late, and that frame would undo a seek.
  useLayoutEffect(() => {
    if (!playing) return;
    const [first, began] = [shown.current, performance.now()];
    let request = requestAnimationFrame(function advance() {
      const passed = Math.floor((performance.now() - began) / 1000 / frame_seconds);
      setFrame((first + passed) % poses.length);
      request = requestAnimationFrame(advance);
    });
    return () => cancelAnimationFrame(request);
  }, [playing]);

  const time = `${((frame + 1) * frame_seconds).toFixed(1)} s`;
  const Icon = playing ? Pause : Play;
  return (
    <>
      <div class="world stance">
        <Viewport
          scenery={replay}
          poses={() => poses[shown.current]}
          ghost={() => replay.ghost?.[shown.current]}
        />
      </div>
      <div class="row">
        <button
          type="button"
          aria-label={playing ? "Pause" : "Play"}
          onClick={() => setPlaying(!playing)}
        >
          <Icon size={16} />
        </button>
        <input
          type="range"
          aria-label="Time in the trial"
          aria-valuetext={time}
          max={poses.length - 1}
          value={frame}
          onPointerDown={() => setPlaying(false)}
          onInput={(event) => {
            setPlaying(false);
            setFrame(event.currentTarget.valueAsNumber);
          }}
        />
        <b>{time}</b>
      </div>
      {commanded[frame] && <p>{commanded[frame]}</p>}
    </>
  );
}
