// The status bar item, and the context keys that menus depend on.

import * as vscode from "vscode";

import type { Status } from "./protocol";
import type { Server } from "./server";

export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("prelook", vscode.StatusBarAlignment.Left);
  item.name = "prelook";
  const draw = () => {
    const status = server.current();
    const [text, tooltip, command] = server.problem
      ? ["$(warning) prelook", `${server.problem} Click to try again.`, "prelook.restart"]
      : describe(status);
    Object.assign(item, { text, tooltip, command });
    if (status || server.problem) item.show();
    else item.hide();
    const all = [...server.statuses.values()];
    for (const key of ["running", "reviewed", "awaitingPlan"] as const) {
      void vscode.commands.executeCommand(
        "setContext",
        `prelook.${key}`,
        all.some((own) => own[key]),
      );
    }
  };
  draw();
  return vscode.Disposable.from(
    item,
    server.onDidChange(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
  );
}

function describe(status: Status | undefined): [text: string, tooltip: string, command: string] {
  if (status?.running) {
    const { done = 0, total = 0, message = "" } = status.progress ?? {};
    const text = `$(sync~spin) prelook: ${message || "reviewing"}${total ? ` ${done}/${total}` : ""}`;
    return [text, "Show the findings so far", "prelook.findings.focus"];
  }
  if (!status?.reviewed || status.hidden) {
    return ["$(checklist) Review", "prelook: review the branch", "prelook.review"];
  }
  const { cost, tokens } = status;
  const amount = new Intl.NumberFormat("en", { notation: "compact" }).format(tokens);
  const price = cost === null ? `${amount} tokens` : cost < 0.01 ? "<$0.01" : `$${cost.toFixed(2)}`;
  return [
    `$(${icon(status)}) prelook: ${tally(status)}${tokens ? ` · ${price}` : ""}`,
    `${status.summary ?? ""}\nAgainst ${status.base ?? ""}: ${counted(status.calls, "model call")}, ${amount} tokens`,
    "prelook.findings.focus",
  ];
}

function icon({ counts, complete }: Status): string {
  if (counts.blocking) return "error";
  if (!complete) return "warning";
  return counts.shown ? "checklist" : "pass";
}

/** A review that missed something never reads as clean. */
export function tally({ counts, complete }: Status): string {
  const parts = [
    !complete && "partial review",
    (complete || counts.shown) && counted(counts.shown, "finding"),
    counts.blocking && `${counts.blocking} blocking`,
    counts.outdated && `${counts.outdated} outdated`,
    counts.more && `${counts.more} more`,
  ];
  return parts.filter(Boolean).join(", ");
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
