#!/usr/bin/env node
/**
 * The `tidewell` command of a clone. It installs and builds what is missing or stale, then runs the
 * compiled command in this same process, so that no wrapper stands between it and its signals.
 */
import { pathToFileURL } from 'node:url';
import { prepareEngine } from './engine.js';
import { runToExit, stoppedCodeOf } from './lifetime.js';
import { projectPath } from './project.js';
import { prepareServices } from './services.js';

const args = process.argv.slice(2);

await runToExit(async (stop) => {
  await prepareServices(stop.signal, { web: args[0] === 'start' || args[0] === 'api' });
  /** @type {typeof import('../cli.ts')} */
  const cli = await import(pathToFileURL(projectPath('dist/infra/cli.js')).href);
  return cli.runCommand(args, { stop, prepareEngine });
}, stoppedCodeOf(args));
