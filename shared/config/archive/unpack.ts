import { createHash } from 'node:crypto';
import { appendFileSync, closeSync, copyFileSync, mkdirSync, openSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { BUNDLE_EXTENSIONS, extensionOf } from '../../model/api/bucket-keys.ts';
import { InputError, inputError } from '../../model/problems/problem.ts';
import type { BundleInput, DroppedFile } from '../../ports/renderer.ts';
import { privateFolder } from '../files/file-tree.ts';
import { type Entry, entryError, isJunk, namesOf, specialFileError } from './entry.ts';
import { Exclusions } from './exclusions.ts';
import { ArchiveBudget, limitError, MAX_ARCHIVE_BYTES, MAX_PATH_BYTES } from './limits.ts';
import { Tree } from './tree.ts';

export interface Unpacked extends AsyncDisposable {
  /** A private temporary folder that holds only ordinary files. */
  root: string;
  /** Path under `root` → SHA-256 in hex, in path order. */
  files: ReadonlyMap<string, string>;
}

type Reserve = BundleInput['reserve'];

interface Stored {
  location: string;
  size: number;
  sha256: string;
}

async function* entriesOf({ name, body }: DroppedFile): AsyncGenerator<Entry> {
  const extension = extensionOf(name);
  if (!extension) {
    throw inputError('InvalidArchive', `the name must end in one of .${BUNDLE_EXTENSIONS.join(', .')}`, { file: name });
  }
  if (['yaml', 'yml', 'json'].includes(extension)) yield { type: 'file', path: name, size: body.length, body: [body] };
  else if (extension === 'zip') yield* (await import('./zip-entries.ts')).zipEntries(body);
  else yield* (await import('./tar-entries.ts')).tarEntries(body);
}

/** Synchronous writes: for the small files of a bundle, a trip to the thread pool costs more than the write. */
async function store({ body, size }: Entry & { type: 'file' }, location: string): Promise<Stored> {
  const hash = createHash('sha256');
  const descriptor = openSync(location, 'wx');
  try {
    for await (const chunk of body) {
      hash.update(chunk);
      appendFileSync(descriptor, chunk);
    }
  } finally {
    closeSync(descriptor);
  }
  return { location, size, sha256: hash.digest('hex') };
}

function addLink(tree: Tree<Stored>, names: string[], { type, path, target }: Entry & { target: string }): void {
  if (target.length > MAX_PATH_BYTES) throw entryError(path, 'is a link to too long a path');
  if (type === 'symlink') tree.addLink(names, target, 'folder');
  // GNU tar writes a file that is named twice as a hard link to itself.
  else if (namesOf(target).join('/') !== names.join('/')) tree.addLink(names, target, 'root');
}

/** Bodies go to numbered files, so no name from the archive reaches the disk until the whole of it is accepted. */
async function receive(
  archive: DroppedFile,
  folder: string,
  reserve: Reserve,
  exclusions?: Exclusions,
): Promise<Tree<Stored>> {
  const budget = new ArchiveBudget();
  const tree = new Tree<Stored>();
  let count = 0;
  for await (const entry of entriesOf(archive)) {
    budget.spend('entries');
    const names = namesOf(entry.path);
    if (exclusions?.has(names.join('/'), entry.type)) continue;
    if (entry.type === 'file') budget.spend('unpacked', entry.size);
    if (names.some(isJunk)) continue;
    if (entry.type === 'file') {
      budget.spend('files');
      await reserve?.(entry.size);
      tree.addFile(names, await store(entry, join(folder, String(count++))));
    } else if (entry.type === 'folder') tree.addFolder(names);
    else if (entry.type === 'special') throw specialFileError(entry.path);
    else addLink(tree, names, entry);
  }
  return tree;
}

async function arrange(files: [string, Stored][], root: string, reserve: Reserve): Promise<void> {
  const placed = new Set<Stored>();
  const folders = new Set([root, ...files.map(([path]) => dirname(join(root, path)))]);
  for (const folder of folders) mkdirSync(folder, { recursive: true });
  for (const [path, stored] of files) {
    const location = join(root, path);
    if (placed.has(stored)) await reserve?.(stored.size);
    (placed.has(stored) ? copyFileSync : renameSync)(stored.location, location);
    stored.location = location;
    placed.add(stored);
  }
}

/** Entries come in any order, so this takes a reading of its own. */
async function exclusionsOf(archive: DroppedFile): Promise<Exclusions> {
  const budget = new ArchiveBudget();
  const exclusions = new Exclusions();
  for await (const entry of entriesOf(archive)) {
    budget.spend('entries');
    const path = namesOf(entry.path).join('/');
    if (entry.type === 'file' && exclusions.wants(path, entry.size)) {
      exclusions.note(path, await buffer(Readable.from(entry.body)));
    }
  }
  return exclusions;
}

async function unpackWithout(
  archive: DroppedFile,
  reserve: Reserve,
  keepsTop: boolean,
  exclusions?: Exclusions,
): Promise<Unpacked> {
  await using unpacking = new AsyncDisposableStack();
  const folder = unpacking.use(await privateFolder());
  const files = (await receive(archive, folder.path, reserve, exclusions)).files(keepsTop);
  const root = join(folder.path, 'bundle');
  await arrange(files, root, reserve);
  return Object.assign(unpacking.move(), { root, files: new Map(files.map(([path, { sha256 }]) => [path, sha256])) });
}

/**
 * Unpacks an archive, or a lone manifest under its own name. One that is refused leaves nothing behind. What a chart
 * ignores is no reason to refuse it: it is then unpacked without all of that. A single top folder is stepped into unless
 * `keepsTop` is set.
 */
export async function unpack(archive: DroppedFile, reserve?: Reserve, keepsTop: boolean = false): Promise<Unpacked> {
  if (archive.body.length > MAX_ARCHIVE_BYTES) throw limitError('archive');
  try {
    return await unpackWithout(archive, reserve, keepsTop);
  } catch (error) {
    const exclusions = error instanceof InputError && (await exclusionsOf(archive).catch(() => undefined));
    if (!exclusions || exclusions.isEmpty) throw error;
    return unpackWithout(archive, reserve, keepsTop, exclusions);
  }
}
