import { execa } from 'execa';

export const SCRIPTS = `${import.meta.dirname}/scripts`;

/** Runs `npm run simulate` as a process of its own, since Vitest's module wrappers would slow the engine down. */
export function simulate(args: string[], sabotage?: string) {
  const preload = sabotage ? ['--import', new URL('sabotage.ts', import.meta.url).href] : [];
  const main = `${import.meta.dirname}/main.ts`;
  return execa(process.execPath, [...preload, main, ...args], { reject: false, env: { SABOTAGE: sabotage } });
}
