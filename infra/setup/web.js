/** Builds the web app into dist/web, with a compressed copy beside each file that gains by one. */
import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { announce, fingerprint, projectPath, readText } from './project.js';
import { runPackageTool } from './tool.js';

const CONFIG = 'dashboards/vite.config.ts';
const OUTPUT = 'dist/web';
const STAMP = `${OUTPUT}/.stamp`;
const COMPRESSIBLE = /\.(?:html|js|css|svg)$/;

const sourcesFingerprint = () => fingerprint(['dashboards', 'package-lock.json']);

/** @param {string} sources */
const stampFor = (sources) => `${sources} ${fingerprint([OUTPUT])}\n`;

/** A copy of the project without the app's sources serves whatever was built before. */
export function isWebStale() {
  return existsSync(projectPath(CONFIG)) && readText(STAMP) !== stampFor(sourcesFingerprint());
}

function compress() {
  const names = readdirSync(projectPath(OUTPUT), { recursive: true, encoding: 'utf8' });
  for (const name of names.filter((each) => COMPRESSIBLE.test(each))) {
    const path = projectPath(OUTPUT, name);
    const content = readFileSync(path);
    // Browsers ask for Brotli only over HTTPS and from localhost.
    writeFileSync(`${path}.br`, brotliCompressSync(content));
    writeFileSync(`${path}.gz`, gzipSync(content, { level: 9 }));
  }
}

/** @param {AbortSignal} signal */
export async function buildWeb(signal) {
  announce('bundling the web app');
  const sources = sourcesFingerprint();
  rmSync(projectPath(OUTPUT), { recursive: true, force: true });
  const args = ['build', '--config', CONFIG, '--logLevel', 'warn'];
  const env = { ...process.env, NODE_ENV: 'production' };
  if (!(await runPackageTool('vite', args, { signal, env, chatter: true }))) {
    throw new Error('the web app does not build: fix the errors above');
  }
  compress();
  writeFileSync(projectPath(STAMP), stampFor(sources));
}
