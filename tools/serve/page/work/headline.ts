// The verdict, or what stands in its way; and the progress of the work, with its Cancel.
import { button, h, setText } from "../dom";
import type { Answers } from "../model/answers";
import type { Store } from "../model/store";
import { nameOf, shared } from "../model/study";
import { faultWords } from "../server";
import { labelOf } from "./labels";
import { faultColumn } from "./rows";

export class Headline {
  private readonly subject = h("p.ui-subject");
  private readonly verdict = h("p.ui-verdict", { role: "status" });
  private readonly reason = h("p.ui-reason");
  private readonly fix;
  private readonly retry;
  readonly element;

  private readonly bar = h("progress", { "aria-label": "Progress" });
  private readonly count = h("span");
  readonly status;

  constructor(
    private readonly store: Store,
    private readonly answers: Answers,
    showFault: () => void,
  ) {
    this.fix = button("ui-button", "Show the field", showFault, { id: "fix" });
    this.retry = button("ui-button", "Try again", answers.retry.bind(answers), { id: "retry" });
    this.element = h(
      "div.ui-headline",
      {},
      h("div", {}, this.subject, this.verdict, this.reason),
      this.fix,
      this.retry,
    );
    const cancel = button("ui-button", "Cancel", answers.cancel.bind(answers), { id: "cancel" });
    this.status = h("div.ui-status", {}, this.bar, this.count, cancel);
  }

  update(inFull: boolean): void {
    const { state, progress, fault } = this.answers;
    const [subject, verdict, reason] = this.words();
    setText(this.subject, subject);
    setText(this.verdict, verdict);
    setText(this.reason, reason);
    this.element.classList.toggle("ui-brief", !inFull);
    this.element.classList.toggle("ui-stopped", state === "cancelled" || fault !== undefined);
    this.fix.hidden = !fault?.key || state === "cancelled";
    this.retry.hidden = !(state === "cancelled" || (state === "refused" && this.fix.hidden));

    const counted = progress && progress.total > 1 ? progress : undefined;
    if (counted?.done) this.bar.value = counted.done / counted.total;
    else this.bar.removeAttribute("value");
    setText(
      this.count,
      counted ? `${counted.done.toLocaleString("en")} of ${counted.total.toLocaleString("en")}` : "Working",
    );
  }

  private words(): [string, string, string] {
    const { view, state, fault } = this.answers;
    const stale = view ? "The figures below are from before your last change." : "";
    if (state === "cancelled") return ["", "The work was cancelled.", stale];
    if (fault) {
      const column = faultColumn(this.store.study, fault, false);
      const place = [
        column === shared ? "" : nameOf(this.store.study, column),
        fault.key ? labelOf(fault.key.split(".")) : fault.file,
      ];
      const where = place.filter(Boolean).join(", ") + (fault.value ? ` (${fault.value})` : "");
      return [fault.key ? "One thing needs changing" : "", (where ? `${where}: ` : "") + faultWords(fault), stale];
    }
    if (view) return [view.subtitle, view.verdict || view.title, view.reason];
    return ["", "Simulating…", "Each cluster gets its own best plan, so a large study can take a minute."];
  }
}
