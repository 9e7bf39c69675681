/** Runs the outside tools: npm, tsc, cargo and the checkers. */
import { spawn } from 'node:child_process';
import { projectPath } from './project.js';

/**
 * @typedef {object} ToolOptions
 * @property {AbortSignal} signal Ends the tool, and all that it started.
 * @property {string} [cwd]
 * @property {NodeJS.ProcessEnv} [env]
 * @property {boolean} [chatter] Sends the tool's stdout to stderr.
 */

/**
 * @param {string} command
 * @param {string[]} args
 * @param {ToolOptions} options
 * @returns {Promise<boolean>} Whether it succeeded.
 */
export async function runTool(command, args, { signal, cwd = projectPath(), env, chatter }) {
  signal.throwIfAborted();
  // A process group of its own lets one signal reach, say, cargo and every rustc under it.
  const child = spawn(command, args, {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', chatter ? 2 : 1, 2],
  });
  const end = () => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, 'SIGTERM');
    } catch {
      // It has just ended by itself.
    }
  };
  // Outside the terminal's group, the tool would not hear that the terminal has closed.
  const hangUp = () => {
    end();
    process.kill(process.pid, 'SIGHUP');
  };
  signal.addEventListener('abort', end);
  process.once('SIGHUP', hangUp);
  try {
    const code = await new Promise((resolve, reject) => {
      child.on('exit', resolve);
      child.on('error', (error) => {
        reject(new Error(`cannot run ${command} (${error.message}): check that it is installed`));
      });
    });
    signal.throwIfAborted();
    return code === 0;
  } finally {
    signal.removeEventListener('abort', end);
    process.off('SIGHUP', hangUp);
  }
}

/**
 * Runs a command that an installed package provides, with this same Node.
 * @param {string} name
 * @param {string[]} args
 * @param {ToolOptions} options
 */
export function runPackageTool(name, args, options) {
  return runTool(process.execPath, [projectPath('node_modules/.bin', name), ...args], options);
}
