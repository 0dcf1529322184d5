import { readFileSync, statSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { digestOf } from '../../model/objects/json.ts';
import { inputError } from '../../model/problems/problem.ts';
import { decodeText } from '../yaml/text.ts';

/** Gives the plain bytes of a file that is encrypted, and any other file's as they are. */
export type Decrypter = (path: string, body: Uint8Array) => Promise<Uint8Array>;

/** An unpacked archive. Only what `files` lists is ever read, so no path can lead out of it. */
export interface FileTree {
  root: string;
  /** Path → SHA-256, in path order. */
  files: ReadonlyMap<string, string>;
  decrypt?: Decrypter;
}

/** As much as Helm or kustomize may write. Parsed, it takes several times that in memory. */
const MAX_TEXT_BYTES = 64 * 2 ** 20;

export function isBelow(path: string, folder: string): boolean {
  return folder === '.' || path.startsWith(`${folder}/`);
}

export function filesBelow(tree: FileTree, folder: string): string[] {
  return [...tree.files.keys()].filter((path) => isBelow(path, folder));
}

export function digestOfFiles(tree: FileTree, paths: Iterable<string>): string {
  return digestOf([...paths].map((path) => [path, tree.files.get(path)]));
}

export function missingFile(tree: FileTree, path: string): Error {
  const spellings = [...tree.files.keys()].filter((other) => other.toLowerCase() === path.toLowerCase());
  const hint = spellings.length > 0 ? `, though ${spellings[0]} is; letter case matters` : '';
  return inputError('MissingFile', `is not in the bundle${hint}`, { file: path });
}

/** What it takes to open a file, however short. */
export const FILE_SIZE = 2048;

/** What reading the file would cost. One that is not in the tree costs nothing. */
export function sizeOfFile(tree: FileTree, path: string): number {
  return tree.files.has(path) ? FILE_SIZE + statSync(join(tree.root, path)).size : 0;
}

/** Refuses files that are too much to be read together, naming the one at which they pass the limit. */
export function checkTextSize(tree: FileTree, paths: string[]): void {
  let bytes = 0;
  for (const file of paths) {
    bytes += statSync(join(tree.root, file)).size;
    if (bytes > MAX_TEXT_BYTES) throw inputError('LimitExceeded', 'a release may read at most 64 MB of text', { file });
  }
}

export async function readBytes(tree: FileTree, path: string): Promise<Uint8Array> {
  if (!tree.files.has(path)) throw missingFile(tree, path);
  checkTextSize(tree, [path]);
  // For the small files of a bundle, a trip to the thread pool costs more than the read.
  const body = readFileSync(join(tree.root, path));
  return tree.decrypt ? tree.decrypt(path, body) : body;
}

export async function readText(tree: FileTree, path: string): Promise<string> {
  return decodeText(await readBytes(tree, path));
}

/** A folder that only this user can read, removed at the end of its scope. */
export async function privateFolder(): Promise<{ path: string } & AsyncDisposable> {
  const path = await realpath(await mkdtemp(join(tmpdir(), 'kubedrop-')));
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) };
}
