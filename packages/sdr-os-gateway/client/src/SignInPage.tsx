import { KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { access, address, fromLink, reach, signIn } from "./gateway/access";
import { knock, type Problem, REFUSED } from "./gateway/api";
import { Notice } from "./parts/Notice";

export function SignInPage() {
  const [typed, setTyped] = useState(access.peek());
  const [shown, setShown] = useState(false);
  const [state, setState] = useState<{ busy?: boolean; problem?: Problem }>({
    problem: reach.peek() === "refused" ? REFUSED : undefined,
  });

  /** Nothing is stored until the gateway has accepted it. */
  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const { gateway, token } = fromLink(typed.token) ?? fromLink(typed.gateway) ?? typed;
    const given = { gateway: address(gateway), token: token.trim() };
    setTyped(given);
    setState({ busy: true });
    const problem = await knock(given);
    if (problem) setState({ problem });
    else signIn(given);
  }
  const field = (name: keyof typeof typed) => ({
    value: typed[name],
    onInput: ({ currentTarget: { value } }: { currentTarget: HTMLInputElement }) =>
      setTyped((before) => ({ ...before, [name]: value })),
  });
  const kind = shown ? {} : ({ type: "password" } as const);
  return (
    <main class="page narrow">
      <form class="card stack" onSubmit={submit}>
        <KeyRound class="emblem" />
        <h1>Connect to your gateway</h1>
        <p>
          Open the link that <code>sdr-os serve</code> printed, or paste it into either field.
        </p>
        <Notice problem={state.problem} />
        <label>
          Gateway
          <input type="url" required {...field("gateway")} />
        </label>
        <label>
          Token
          <input {...kind} autocomplete="off" spellcheck={false} {...field("token")} />
        </label>
        <label class="row">
          <input type="checkbox" checked={shown} onChange={() => setShown(!shown)} /> Show it
        </label>
        <button type="submit" class="primary" disabled={state.busy}>
          Connect
        </button>
      </form>
    </main>
  );
}
