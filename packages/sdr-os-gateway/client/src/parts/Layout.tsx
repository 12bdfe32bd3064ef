import { ChevronLeft, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { sentence } from "../format";
import type { Answer } from "../gateway/api";
import { Notice } from "./Notice";

type Titled = { title: string; children?: ComponentChildren };

export function Heading(props: Titled & { lead: ComponentChildren; back?: string }) {
  return (
    <header class="heading">
      <div>
        {props.back && (
          <a class="back" href={`#/${props.back}`}>
            <ChevronLeft size={15} /> {sentence(props.back)}
          </a>
        )}
        <h1>{props.title}</h1>
        <p class="row">{props.lead}</p>
      </div>
      <div class="row">{props.children}</div>
    </header>
  );
}

export function Empty({ Icon, title, children }: Titled & { Icon: LucideIcon }) {
  return (
    <section class="card empty">
      <Icon class="emblem" />
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** What stands in for an answer that is not there: its problem, or a spinner. */
export function Pending({ of }: { of: Answer<unknown> }) {
  if (of.problem) return <Notice problem={of.problem} />;
  return of.data ? null : <div class="spinner" role="progressbar" aria-label="Loading" />;
}
