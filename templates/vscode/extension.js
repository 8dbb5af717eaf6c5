// Registers the debug type `devenv`, and "go to definition" from Python into native code.
// All the work is done by the workspace's own devenv.
const { execFile } = require("child_process");
const fs = require("fs");
const path = require("path");
const { promisify } = require("util");
const vscode = require("vscode");

function devenvOf(folder) {
  const scripts = ["bin", "host"].map((name) => path.join(folder, ".devenv-state", name, "devenv"));
  return scripts.find((script) => fs.existsSync(script)) ?? "devenv-debug";
}

// The keys of an entry that devenv must know before the session begins.
function optionsOf(configuration) {
  return ["remote", "rank"].filter((key) => configuration[key] != null).map((key) => `--${key}=${configuration[key]}`);
}

// `devenv where` imports the project, which is slow, so its answers are cached for a while.
const answers = new Map();
const MILLISECONDS_KEPT = 60_000;

function where(cwd, args) {
  const key = JSON.stringify([cwd, args]);
  if (!answers.has(key)) {
    const asked = new Promise((resolve) => {
      execFile(devenvOf(cwd), ["where", "--json", ...args], { cwd }, (error, output) => {
        setTimeout(() => answers.delete(key), MILLISECONDS_KEPT);
        resolve(error ? undefined : JSON.parse(output));
      });
    });
    answers.set(key, asked);
  }
  return answers.get(key);
}

async function provideDefinition(document, position) {
  const cwd = vscode.workspace.getWorkspaceFolder(document.uri)?.uri.fsPath;
  const dotted = document.getWordRangeAtPosition(position, /[A-Za-z_][\w.]*/);
  const word = document.getWordRangeAtPosition(position);
  if (!cwd || !dotted || !word || !fs.existsSync(path.join(cwd, ".devenv-state"))) {
    return undefined;
  }
  const isQuoted = /["']$/.test(document.lineAt(position).text.slice(0, dotted.start.character));
  const name = document.getText(isQuoted ? dotted : dotted.with({ end: word.end }));
  const found = await where(cwd, isQuoted ? [name] : ["--from", document.fileName, name]);
  // Definitions in Python files are left to the Python extension.
  if (!found || found.file.endsWith(".py")) {
    return undefined;
  }
  return new vscode.Location(vscode.Uri.file(path.resolve(cwd, found.file)), new vscode.Position(found.line - 1, 0));
}

// The folder and the remote of the entry that is being started. VS Code does not tell a picker.
let startingIn, startingOn;

// devenv lists them, since under the container runtime they are the container's.
async function pickProcess() {
  const listed = promisify(execFile)(devenvOf(startingIn), ["processes", "--json", ...startingOn], { cwd: startingIn });
  const items = JSON.parse((await listed).stdout).processes.map((each) => ({
    label: each.is_jupyter_kernel ? `Jupyter kernel ${each.pid}` : String(each.pid),
    description: each.command,
    pid: String(each.pid),
  }));
  const placeHolder = items.length ? "The Python to attach to" : "No Python is running";
  return (await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true }))?.pid;
}

async function pickCoreFile() {
  const picked = await vscode.window.showOpenDialog({ title: "Open a core file", defaultUri: vscode.Uri.file(startingIn) });
  return picked?.[0].fsPath;
}

// The debug console would open in front of the terminal that has the program's output.
function resolveDebugConfiguration(folder, configuration) {
  startingIn = folder?.uri.fsPath ?? process.cwd();
  startingOn = optionsOf({ remote: configuration.remote });
  const hasTerminal = configuration.console === "integratedTerminal";
  return hasTerminal ? { internalConsoleOptions: "neverOpen", ...configuration } : configuration;
}

// devenv's lldb-dap entry uses the same picker. A picker answers with text, and lldb-dap takes only a number.
const forLldb = {
  resolveDebugConfiguration(folder, configuration) {
    startingIn = folder?.uri.fsPath ?? process.cwd();
    startingOn = [];
    return configuration;
  },
  resolveDebugConfigurationWithSubstitutedVariables(folder, configuration) {
    return /^\d+$/.test(configuration.pid) ? { ...configuration, pid: Number(configuration.pid) } : configuration;
  },
};

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.languages.registerDefinitionProvider({ language: "python", scheme: "file" }, { provideDefinition }),
    vscode.commands.registerCommand("devenv.pickProcess", pickProcess),
    vscode.commands.registerCommand("devenv.pickCoreFile", pickCoreFile),
    vscode.debug.registerDebugConfigurationProvider("devenv", { resolveDebugConfiguration }),
    vscode.debug.registerDebugConfigurationProvider("lldb-dap", forLldb),
    vscode.debug.registerDebugAdapterDescriptorFactory("devenv", {
      createDebugAdapterDescriptor(session) {
        const cwd = session.workspaceFolder?.uri.fsPath ?? session.configuration.cwd ?? process.cwd();
        return new vscode.DebugAdapterExecutable(devenvOf(cwd), ["dap", ...optionsOf(session.configuration)], { cwd });
      },
    }),
  );
};
