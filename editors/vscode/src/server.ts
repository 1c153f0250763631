// The server's process, and the latest that it has said of each repository.

import { existsSync } from "node:fs";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import { middleware } from "./middleware";
import * as protocol from "./protocol";
import { Settings } from "./settings";

class Client extends lsp.LanguageClient {
  /** The extension registers the commands itself, so that they exist while no server runs. */
  override registerFeature(feature: lsp.StaticFeature | lsp.DynamicFeature<unknown>): void {
    const method = "registrationType" in feature ? feature.registrationType.method : undefined;
    if (method !== lsp.ExecuteCommandRequest.method) super.registerFeature(feature);
  }

  /** Only to the log: the status bar and the commands say what to do about a server that is down. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { prelook: true };
  }
}

export class Server {
  readonly log = vscode.window.createOutputChannel("prelook");
  readonly statuses = new Map<string, protocol.Status>();
  listings: protocol.Listing[] = [];
  /** Why no server runs. */
  problem: string | undefined;

  private readonly changed = new vscode.EventEmitter<"status" | "findings">();
  readonly onDidChange = this.changed.event;
  private readonly settings: Settings;
  private client: Promise<Client | undefined> = Promise.resolve(undefined);
  private launchedWith = "";

  constructor(private readonly context: vscode.ExtensionContext) {
    this.settings = new Settings(context.extension);
    context.subscriptions.push(
      this.log,
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("prelook")) void this.reconfigure();
      }),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.reconfigure()),
    );
  }

  /** How to run the program. Not in the workspace, where Windows would look for it first. */
  launch(): { command: string; options: { env: NodeJS.ProcessEnv; cwd: string } } {
    const inside = this.context.asAbsolutePath(
      `server/prelook${process.platform === "win32" ? ".exe" : ""}`,
    );
    const set = vscode.workspace.getConfiguration("prelook").get<string>("server.path");
    return {
      command: set || (existsSync(inside) ? inside : "prelook"),
      options: { env: this.settings.environment(), cwd: this.context.extensionPath },
    };
  }

  async restart(): Promise<void> {
    this.launchedWith = JSON.stringify(this.launch());
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  async stop(): Promise<void> {
    await (await this.client)?.dispose().catch(() => undefined);
  }

  /** A server that is down gets another try, since the user may have installed it since. */
  async ready(): Promise<lsp.LanguageClient> {
    if (!(await this.client)?.needsStop()) await this.restart();
    const client = await this.client;
    if (!client) throw new Error(this.problem);
    return client;
  }

  async execute(name: string, argument: object): Promise<void> {
    const params = { command: `prelook.${name}`, arguments: [argument] };
    await (await this.ready()).sendRequest(lsp.ExecuteCommandRequest.type, params);
  }

  /** With present ranges, which typing moves without a word from the server. */
  async list(): Promise<protocol.Listing[]> {
    return (await (await this.ready()).sendRequest(protocol.findings, {})).repositories;
  }

  /** The active file's repository. Outside any, the first. */
  current(): protocol.Status | undefined {
    const file = vscode.window.activeTextEditor?.document.uri.path ?? "";
    const all = [...this.statuses.values()];
    const holders = all.filter(({ root }) => file.startsWith(`${vscode.Uri.parse(root).path}/`));
    return holders.sort((a, b) => b.root.length - a.root.length)[0] ?? all[0];
  }

  private async start(): Promise<Client | undefined> {
    const launch = this.launch();
    const client = new Client(
      "prelook",
      "prelook",
      { ...launch, args: ["lsp"] },
      {
        documentSelector: [{ scheme: "file" }],
        outputChannel: this.log,
        revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
        markdown: { isTrusted: false, supportHtml: false },
        middleware: middleware(this.settings),
      },
    );
    client.onNotification(protocol.statusChanged, (status) => void this.update(client, status));
    client.onNotification(lsp.ShowMessageNotification.type, tell);
    client.onNotification(protocol.copy, ({ text }) => {
      void vscode.env.clipboard.writeText(text);
      vscode.window.setStatusBarMessage("Copied the finding", 3000);
    });
    client.onDidChangeState(({ newState }) => {
      this.reset(newState === lsp.State.Stopped ? "The prelook server has stopped." : undefined);
    });
    try {
      await client.start();
      return client;
    } catch (error) {
      this.log.appendLine(String(error));
      this.reset(
        `"${launch.command}" did not start. Put prelook on the PATH, or set prelook.server.path.`,
      );
      return undefined;
    }
  }

  private reset(problem: string | undefined): void {
    this.problem = problem;
    this.statuses.clear();
    this.listings = [];
    this.changed.fire("findings");
  }

  private async update(client: Client, status: protocol.Status): Promise<void> {
    const old = this.statuses.get(status.root);
    this.statuses.set(status.root, status);
    this.changed.fire("status");
    if (old?.revision !== status.revision) {
      const answer = await client.sendRequest(protocol.findings, {}).catch(() => undefined);
      this.listings = answer?.repositories ?? [];
      this.changed.fire("findings");
    }
    if (old?.running && !status.running) await this.reconfigure();
  }

  /** The user's own settings need a new process, which waits for a running review to end. */
  private async reconfigure(): Promise<void> {
    const isBusy = [...this.statuses.values()].some((status) => status.running);
    if (!isBusy && this.launchedWith !== JSON.stringify(this.launch())) return this.restart();
    const client = await this.client;
    if (client?.isRunning()) {
      await client.sendNotification(lsp.DidChangeConfigurationNotification.type, {
        settings: null,
      });
    }
  }
}

/** Shows a message, with a button for the next step where it names one. */
export function tell({ type, message }: lsp.ShowMessageParams): void {
  const show =
    type === lsp.MessageType.Error
      ? vscode.window.showErrorMessage
      : type === lsp.MessageType.Warning
        ? vscode.window.showWarningMessage
        : vscode.window.showInformationMessage;
  const offers = new Map<string, () => unknown>();
  if (message.includes("prelook setup model")) {
    offers.set("Choose a Model", () => vscode.commands.executeCommand("prelook.chooseModel"));
  }
  const url = /^Published to .* (https?:\/\/\S+)$/.exec(message)?.[1];
  if (url)
    offers.set("Open the Pull Request", () => vscode.env.openExternal(vscode.Uri.parse(url)));
  // A notification makes a link of `[text](command:…)`.
  void show(message.replaceAll("](", "] ("), ...offers.keys()).then((choice) =>
    offers.get(choice ?? "")?.(),
  );
}
