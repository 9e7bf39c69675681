/** Vitest's global set-up for the browser suites: one Chromium, which every test file connects to. */
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  interface ProvidedContext {
    chromiumEndpoint: string;
  }
}

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

/** The browser calls nobody of its own accord, and can look up no name. */
const OFFLINE = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-domain-reliability',
  '--disable-breakpad',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--no-pings',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = process.env.TEST_CHROMIUM ?? onPath.find(existsSync);
  if (path) return path;
  throw new Error('the browser suites need Chromium: install it, or set TEST_CHROMIUM to its path');
}

export async function setup(project: TestProject): Promise<() => Promise<void>> {
  const server = await chromium.launchServer({
    executablePath: findChromium(),
    host: '127.0.0.1',
    args: [...OFFLINE, '--disable-gpu'],
  });
  project.provide('chromiumEndpoint', server.wsEndpoint());
  return () => server.close();
}
