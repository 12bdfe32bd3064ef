import { batch, signal } from "@preact/signals";
import { access } from "../gateway/access";
import type { Schema } from "../gateway/api";
import { toast } from "../parts/Toast";
import { Channel } from "./channel";

export type Frame = Schema["Frame"];
type DriveCommand = Pick<Schema["Drive"], "hold" | "velocity" | "inputs">;

const STALE_AFTER = 300;
const TICK = 100;
// Counted in ticks, so that a page that was itself frozen does not blame the network.
const QUIET_TICKS = { banner: STALE_AFTER / TICK, channel: 10, socket: 50 };
const RETRY = 1000;
const HISTORY = 300;
const SESSION_ENDED = 4404;
const FAREWELL = 4001;

/** The connection to a session: a WebSocket that comes back, and a data channel if one opens. */
export class Link {
  /** The latest frames, oldest first. */
  readonly history: Frame[] = [];
  /** The latest frame, at a rate that suits text. */
  readonly shown = signal<Frame>();
  readonly stale = signal(false);
  readonly ended = signal(false);
  readonly transport = signal<"WebSocket" | "WebRTC">("WebSocket");
  /** From sending a command to receiving the frame that obeyed it, ms. */
  readonly latency = signal<number>();

  #socket?: WebSocket;
  #channel?: Channel;
  #viewer?: number;
  #arrivedAt = performance.now();
  #quietTicks = 0;
  #seq = 0;
  #sentAt = new Map<number, number>();
  #latencies: number[] = [];
  #retry?: number;
  readonly #ticker = setInterval(() => this.#tick(), TICK);

  constructor(readonly session: string) {
    this.#connect();
  }

  get frame(): Frame | undefined {
    return this.history.at(-1);
  }

  get driving(): boolean {
    return this.#viewer !== undefined && this.frame?.driver === this.#viewer;
  }

  /** Nothing is commanded on a stale picture, so the gateway hears silence and stops. */
  drive(command: DriveCommand) {
    if (!this.frame || !this.driving || this.#isStale()) return;
    this.#sentAt.set(++this.#seq, performance.now());
    this.#sendLatest({ type: "drive", seq: this.#seq, frame: this.frame.frame, ...command });
  }

  act(type: Schema["Action"]["type"]) {
    // A stop takes every road there is.
    if (type === "stop") this.#sendLatest({ type });
    this.send({ type, frame: this.frame?.frame });
  }

  ask(mode: string, height?: number) {
    if (this.frame && !this.#isStale())
      this.send({ type: "ask", mode, height, frame: this.frame.frame });
  }

  operate(type: Schema["Operate"]["type"]) {
    if (this.frame && !this.#isStale()) this.send({ type, frame: this.frame.frame });
  }

  send(message: Schema["ClientMessage"]) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** Frees the seat and latches nothing. A page that comes back from the history reconnects. */
  leave() {
    if (this.driving) this.act("leave");
    this.#reconnect(FAREWELL);
  }

  close() {
    this.leave();
    clearInterval(this.#ticker);
    clearTimeout(this.#retry);
  }

  #connect() {
    const { gateway, token } = access.peek();
    const url = `${gateway.replace(/^http/, "ws")}/api/sessions/${this.session}/link`;
    const escaped = encodeURIComponent(token).replaceAll("(", "%28").replaceAll(")", "%29");
    this.#socket = new WebSocket(url, ["sdr-os.v1", `bearer.${escaped}`]);
    this.#socket.onmessage = (event) => this.#receive(event.data);
    this.#socket.onclose = ({ code, reason }) => {
      if (code !== SESSION_ENDED && reason) toast({ cause: reason, fix: "" });
      this.ended.value = code === SESSION_ENDED;
      this.#reconnect();
    };
  }

  #reconnect(code?: number) {
    clearTimeout(this.#retry);
    this.#dropChannel();
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close(code);
    this.#viewer = undefined;
    if (!this.ended.peek()) this.#retry = setTimeout(() => this.#connect(), RETRY);
  }

  #receive(text: string) {
    const message: Schema["ServerMessage"] = JSON.parse(text);
    switch (message.type) {
      case "frame":
        return this.#take(message);
      case "hello":
        this.#viewer = message.viewer;
        this.send({ type: "seen", frame: 0 });
        return message.webrtc && this.#offer(message.stun_servers).catch(() => this.#dropChannel());
      case "answer":
        return this.#channel?.accept(message.sdp).catch(() => this.#dropChannel());
      case "refusal":
        return toast(message);
    }
  }

  #take(frame: Frame) {
    if (frame.frame <= (this.frame?.frame ?? 0)) return;
    if (this.history.push(frame) > HISTORY) this.history.shift();
    this.#arrivedAt = performance.now();
    this.#quietTicks = 0;
    this.#sendLatest({ type: "seen", frame: frame.frame });
    if (!this.driving) return;
    const sentAt = this.#sentAt.get(frame.seq);
    if (sentAt) this.#latencies = [...this.#latencies.slice(-24), this.#arrivedAt - sentAt];
    for (const seq of this.#sentAt.keys()) if (seq <= frame.seq) this.#sentAt.delete(seq);
  }

  async #offer(stunServers: string[]) {
    this.#channel = new Channel(stunServers, (text) => this.#receive(text));
    this.send({ type: "offer", sdp: await this.#channel.offer() });
  }

  #dropChannel() {
    this.#channel?.close();
    this.#channel = undefined;
    // The gateway sends frames the way that these reports come.
    this.send({ type: "seen", frame: this.frame?.frame ?? 0 });
  }

  /** For messages that the next one makes worthless. */
  #sendLatest(message: Schema["ClientMessage"]) {
    if (this.#channel?.open) this.#channel.send(JSON.stringify(message));
    else this.send(message);
  }

  #isStale(): boolean {
    return performance.now() - this.#arrivedAt > STALE_AFTER;
  }

  #tick() {
    this.#quietTicks += 1;
    if (this.#quietTicks === QUIET_TICKS.channel) this.#dropChannel();
    if (this.#quietTicks % QUIET_TICKS.socket === 0) this.#reconnect();
    const median = this.#latencies.toSorted((a, b) => a - b)[this.#latencies.length >> 1];
    batch(() => {
      this.shown.value = this.frame;
      this.stale.value = this.#quietTicks > QUIET_TICKS.banner || this.#viewer === undefined;
      this.transport.value = this.#channel?.open ? "WebRTC" : "WebSocket";
      this.latency.value = this.driving && !this.stale.value ? median : undefined;
    });
  }
}
