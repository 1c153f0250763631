// Notifications, with a button for the next step where a message names one.

import * as vscode from "vscode";
import { MessageType, type ShowMessageParams } from "vscode-languageclient/node";

/** About what fits a notification's first line. */
const LINE_LENGTH = 60;

export function tell({ type, message }: ShowMessageParams): void {
  const offers = offersFor({ type, message });
  void showerOf(type)(withoutLinks(message), ...offers.keys()).then((choice) =>
    offers.get(choice ?? "")?.(),
  );
}

/** A notification makes a link of `[text](command:…)`. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

function showerOf(type: MessageType): typeof vscode.window.showErrorMessage {
  if (type === MessageType.Error) return vscode.window.showErrorMessage;
  if (type === MessageType.Warning) return vscode.window.showWarningMessage;
  return vscode.window.showInformationMessage;
}

function offersFor({ type, message }: ShowMessageParams): Map<string, () => unknown> {
  const offers = new Map<string, () => unknown>();
  if (message.includes("prelook setup model")) {
    offers.set("Choose a Model", () => vscode.commands.executeCommand("prelook.chooseModel"));
  }
  if (message.includes("prelook.confirmPublish")) {
    offers.set("Send the Plan", () => vscode.commands.executeCommand("prelook.confirmPublish"));
  }
  const url = /^Published to .* (https?:\/\/\S+)$/.exec(message)?.[1];
  if (url) {
    offers.set("Open the Pull Request", () => vscode.env.openExternal(vscode.Uri.parse(url)));
  }
  // One with no button is cut to its first line, and the remedy comes last.
  const isTrouble = type === MessageType.Error || type === MessageType.Warning;
  if (isTrouble && offers.size === 0 && message.length > LINE_LENGTH) {
    offers.set("Show the Log", () => vscode.commands.executeCommand("prelook.showLog"));
  }
  return offers;
}
