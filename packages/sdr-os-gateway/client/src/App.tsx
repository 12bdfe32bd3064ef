import { Bot, Cpu, Gamepad2, LineChart, LogOut, Route } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { BackendsPage } from "./BackendsPage";
import { DrivePage } from "./drive/DrivePage";
import { GaragePage } from "./drive/GaragePage";
import { access, reach, signOut } from "./gateway/access";
import { ControlsPage } from "./input/ControlsPage";
import { Toast } from "./parts/Toast";
import { RobotPage } from "./robots/RobotPage";
import { RobotsPage } from "./robots/RobotsPage";
import { route } from "./route";
import { ComparePage } from "./runs/ComparePage";
import { RunPage } from "./runs/RunPage";
import { RunsPage } from "./runs/RunsPage";
import { SignInPage } from "./SignInPage";

const TABS = [
  { page: "runs", label: "Runs", Icon: LineChart },
  { page: "robots", label: "Robots", Icon: Bot },
  { page: "drive", label: "Drive", Icon: Route },
  { page: "controls", label: "Controls", Icon: Gamepad2 },
  { page: "backends", label: "Backends", Icon: Cpu },
];

export function App() {
  const { page, id } = route.value;
  const { gateway, token } = access.value;
  const current = TABS.find((tab) => tab.page === page) ?? TABS[0];
  const admitted = token && reach.value !== "refused";
  useEffect(() => {
    document.title = `${current?.label} · SDR_OS`;
  }, [current]);
  return (
    <>
      <header class="top">
        <a class="brand" href="#/runs">
          <img src="icon.svg" alt="" width="26" height="26" />
          <span>SDR_OS</span>
        </a>
        <nav>
          {TABS.map((tab) => (
            <a key={tab.page} href={`#/${tab.page}`} aria-current={tab === current && "page"}>
              <tab.Icon size={17} />
              {tab.label}
            </a>
          ))}
        </nav>
        {admitted && (
          <span class={`badge ${reach.value === "reached" ? "good" : "bad"}`} role="status">
            {reach.value === "reached"
              ? gateway.replace(/^https?:\/\//, "")
              : "No answer from the gateway"}
          </span>
        )}
        {admitted && (
          <button
            type="button"
            class="small"
            aria-label="Sign out"
            title="Sign out"
            onClick={signOut}
          >
            <LogOut size={15} />
          </button>
        )}
      </header>
      {admitted ? (
        <Page key={[gateway, token, page, id].join()} />
      ) : (
        <SignInPage key={gateway + token} />
      )}
      <Toast />
    </>
  );
}

function Page() {
  const { page, id } = route.value;
  switch (page) {
    case "drive":
      return id ? <DrivePage id={id} /> : <GaragePage />;
    case "robots":
      return id ? <RobotPage name={id} /> : <RobotsPage />;
    case "compare":
      return <ComparePage ids={id.split(",")} />;
    case "controls":
      return <ControlsPage />;
    case "backends":
      return <BackendsPage />;
    default:
      return id ? <RunPage id={id} /> : <RunsPage />;
  }
}
