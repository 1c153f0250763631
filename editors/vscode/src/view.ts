// The findings view: by severity, with everything that asks for no attention folded away.

import { posix } from "node:path";
import * as vscode from "vscode";

import type { Finding, Listing } from "./protocol";
import type { Server } from "./server";
import { tally } from "./status";

const SEVERITIES = { P0: "P0 Critical", P1: "P1 High", P2: "P2 Medium", P3: "P3 Low", nit: "Nits" };
const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

export class Row extends vscode.TreeItem {
  children: Row[] = [];
  /** What a command that is run on this row acts on. */
  target: { uri?: string; id?: string } = {};

  constructor(label: string, fields: Partial<Row>) {
    super(label);
    Object.assign(this, fields);
  }
}

export function showFindings(server: Server): vscode.Disposable {
  const changed = new vscode.EventEmitter<undefined>();
  const reviewed = () => server.listings.filter(({ status }) => status.reviewed || status.running);
  const roots = () => reviewed().flatMap(reviewed().length === 1 ? groups : repository);
  const view = vscode.window.createTreeView<Row>("prelook.findings", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row,
      getChildren: (row) => row?.children ?? roots(),
    },
  });
  const listener = server.onDidChange((what) => {
    if (what === "findings") changed.fire(undefined);
    const all = [...server.statuses.values()].filter((status) => status.reviewed || status.running);
    const only = all.length === 1 ? all[0] : undefined;
    const value = all.reduce((sum, { counts }) => sum + counts.shown, 0);
    view.badge = { value, tooltip: "Findings" };
    view.description = only?.base ? `against ${only.base}` : "";
    if (!only) view.message = server.problem;
    else if (only.running) view.message = "Reviewing…";
    else if (only.hidden) view.message = "The findings are hidden until the next review.";
    else if (!only.complete) view.message = only.summary ?? undefined;
    else view.message = only.counts.shown ? undefined : "No findings need your attention.";
  });
  return vscode.Disposable.from(view, listener, changed);
}

function repository(listing: Listing): Row[] {
  const { root } = listing.status;
  return [
    new Row(posix.basename(vscode.Uri.parse(root).path), {
      id: root,
      description: tally(listing.status),
      iconPath: new vscode.ThemeIcon("repo"),
      contextValue: "repository",
      collapsibleState: Expanded,
      children: groups(listing),
      target: { uri: root },
    }),
  ];
}

function groups({ status, findings, dismissed, refuted, skipped }: Listing): Row[] {
  const group = (
    label: string,
    collapsibleState: vscode.TreeItemCollapsibleState,
    children: Row[],
  ) =>
    new Row(label, {
      id: `${status.root} ${label}`,
      description: String(children.length),
      collapsibleState,
      children,
      target: { uri: status.root },
    });
  const open = (isWanted: (finding: Finding) => boolean) =>
    findings.filter(isWanted).map((finding) => findingRow(status.root, finding));
  return [
    ...Object.entries(SEVERITIES).map(([severity, label]) =>
      group(
        label,
        Expanded,
        open((finding) => finding.shown && finding.severity === severity),
      ),
    ),
    group(
      "More",
      Collapsed,
      open((finding) => !finding.shown),
    ),
    group(
      "Dismissed",
      Collapsed,
      dismissed.map((finding) => dismissedRow(status.root, finding)),
    ),
    group("Refuted", Collapsed, refuted.map(refutedRow)),
    group("Not reviewed", Collapsed, skipped.map(skippedRow)),
  ].filter((row) => row.children.length > 0);
}

function findingRow(root: string, finding: Finding): Row {
  const target = { uri: root, id: finding.id };
  const notes = [
    finding.path,
    finding.outdated && "outdated",
    finding.standing !== "verified" && finding.standing,
  ];
  const offers = ["open", finding.hasFix && "fix", finding.hasProof ? "proof" : "unproven"];
  return new Row(finding.title, {
    description: notes.filter(Boolean).join(" · "),
    // Not trusted, and without HTML: those are a MarkdownString's defaults.
    tooltip: new vscode.MarkdownString(finding.markdown),
    iconPath: icon(finding),
    contextValue: offers.filter(Boolean).join(" "),
    command: { title: "Go to the finding", command: "prelook.reveal", arguments: [target] },
    target,
  });
}

function dismissedRow(root: string, finding: Finding): Row {
  const iconPath = new vscode.ThemeIcon("eye-closed");
  return Object.assign(findingRow(root, finding), { iconPath, contextValue: "dismissed" });
}

function refutedRow({ title, reason, uri, line }: Listing["refuted"][number]): Row {
  return new Row(title, {
    description: reason,
    tooltip: `${title}\n\n${reason}`,
    iconPath: new vscode.ThemeIcon("circle-slash"),
    command: uri ? openAt(uri, line ?? 0) : undefined,
  });
}

function skippedRow({ path, uri, status, reason }: Listing["skipped"][number]): Row {
  const description = reason ? `${status}: ${reason}` : status;
  return new Row(path, {
    description,
    tooltip: `${path}\n${description}`,
    iconPath: new vscode.ThemeIcon(status === "skipped" ? "file" : "warning"),
    command: openAt(uri, 0),
  });
}

function icon({ outdated, blocking, severity }: Finding): vscode.ThemeIcon {
  if (outdated) return new vscode.ThemeIcon("history");
  const name = blocking ? "Error" : ["P3", "nit"].includes(severity) ? "Info" : "Warning";
  return new vscode.ThemeIcon(
    name.toLowerCase(),
    new vscode.ThemeColor(`problems${name}Icon.foreground`),
  );
}

function openAt(uri: string, line: number): vscode.Command {
  const options = { selection: new vscode.Range(line, 0, line, 0) };
  return { title: "Open", command: "vscode.open", arguments: [vscode.Uri.parse(uri), options] };
}
