import { posix } from 'node:path';
import { partition } from 'es-toolkit';
import { ownFilesBelow } from '../../config/archive/vendor-folder.ts';
import { KUSTOMIZATION_NAMES } from '../../config/bundle/detect.ts';
import {
  checkTextSize,
  type Decrypter,
  digestOfFiles,
  FILE_SIZE,
  isBelow,
  missingFile,
  readText,
} from '../../config/files/file-tree.ts';
import { SizeBudget } from '../../config/limits/budget.ts';
import type { ReleaseFlags } from '../../config/releases/release-flags.ts';
import { readValues } from '../../config/yaml/read-values.ts';
import type { JsonObject } from '../../model/objects/json.ts';
import { eachOrFaults } from '../../model/problems/collect-problems.ts';
import { listSome } from '../../model/problems/list-some.ts';
import { InputError, inputError, type Problem } from '../../model/problems/problem.ts';
import { spendOnLabels } from '../output/add-labels.ts';
import { readOutput, tryReadOutput, variablesOf } from '../output/read-output.ts';
import type { Output, Source, SourceInput, TextFile } from '../output/source.ts';

const MANIFEST_NAME = /\.(ya?ml|json)$/i;
const MANIFEST_KEY = /(^|[{,])[^\S\r\n\u2028\u2029]*["']?(apiVersion|kind|metadata|spec)["']?[ \t]*:/im;

function filesAt(path: string, { tree, ownFiles, flagFiles, budget }: SourceInput): string[] {
  if (tree.files.has(path)) return [path];
  budget.spend(tree.files.size);
  const below = ownFilesBelow(tree, path);
  if (below.length === 0 && path !== '.') throw missingFile(tree, path);
  const isValues = (file: string): boolean => flagFiles.has(file) || (path === '.' && isBelow(file, 'values'));
  return below.filter((file) => MANIFEST_NAME.test(file) && !ownFiles.has(file) && !isValues(file));
}

/** Sound YAML with no trace of a manifest, such as package.json. Anything less may be a damaged manifest. */
function isStray({ file, text }: TextFile, budget: SizeBudget): boolean {
  if (MANIFEST_KEY.test(text)) return false;
  try {
    return Object.keys(readValues(file, text, new SizeBudget('file', budget))).length > 0;
  } catch (error) {
    if (error instanceof InputError && budget.left >= 0) return false;
    throw error;
  }
}

/** Applying the parts of a chart or a kustomization one by one is never what was meant. */
function refuseOtherLayout({ file, text }: TextFile): void {
  const name = posix.basename(file);
  const isChart = /^chart\.ya?ml$/i.test(name) && !/^kind:/m.test(text);
  // Flux has a Kustomization of its own, which is an ordinary object.
  const isKustomization = /^kustomization\.ya?ml$/i.test(name) && !/^spec:/m.test(text);
  if (!isChart && !isKustomization) return;
  const folder = posix.dirname(file);
  const field = isChart ? `helm: {chart: ${folder}}` : `kustomize: {path: ${folder}}`;
  const isWellNamed = name === 'Chart.yaml' || KUSTOMIZATION_NAMES.includes(name);
  const proper = isChart ? 'Chart.yaml' : 'kustomization.yaml';
  const fix = isWellNamed ? `give its release "${field}" in kubedrop.yaml` : `rename it to ${proper}`;
  throw inputError('InvalidBundle', `is not a plain manifest; ${fix}`, { file });
}

function unusedFlags({ values, sharedKeys }: ReleaseFlags): Problem[] {
  const unused = [...new Set(Object.keys(values)).difference(new Set(sharedKeys))];
  const message = `plain manifests use flags (${listSome(unused)}) only with substitute: true in kubedrop.yaml`;
  return unused.length > 0 ? [{ object: '', reason: 'UnusedFlags', message }] : [];
}

export function plainSource(paths: string[], input: SourceInput): Source {
  const { tree, release } = input;
  const named = new Set(paths);
  const files = [...new Set([...named].flatMap((path) => filesAt(path, input)))];

  async function readFiles(
    budget: SizeBudget,
    decrypt?: Decrypter,
  ): Promise<{ manifests: TextFile[]; strays: TextFile[] }> {
    checkTextSize(tree, files);
    const plain = { ...tree, decrypt };
    const texts = await eachOrFaults(files, async (file) => ({ file, text: await readText(plain, file) }), 16);
    texts.forEach(refuseOtherLayout);
    const [strays, manifests] = partition(texts, (text) => !named.has(text.file) && isStray(text, budget));
    // With nothing else in the bundle, the reader's account of what these files lack is the better message.
    return manifests.length > 0 ? { manifests, strays } : { manifests: strays, strays: [] };
  }

  const options = { substitute: release.substitute, documentReader: input.documentReader };

  async function check(flags: JsonObject, decrypt?: Decrypter): Promise<void> {
    input.budget.spend(files.length * FILE_SIZE);
    const budget = new SizeBudget('objects', input.budget);
    // A variable that these flags can't fill is no fault, since a cluster's flags may fill it.
    const { objects } = tryReadOutput((await readFiles(budget, decrypt)).manifests, options, flags, budget);
    spendOnLabels(objects, release.labels, input.budget);
  }

  async function render(flags: ReleaseFlags): Promise<Output> {
    const budget = new SizeBudget('objects');
    const { manifests, strays } = await readFiles(budget, flags.decrypt);
    const { objects, warnings } = readOutput(manifests, options, variablesOf(flags), budget);
    const message = 'was left out, since it has no apiVersion, kind or metadata';
    const leftOut = strays.map(({ file }): Problem => ({ object: file, reason: 'NotAManifest', message, file }));
    return { objects, warnings: [...warnings, ...leftOut, ...(release.substitute ? [] : unusedFlags(flags))] };
  }

  return { digest: digestOfFiles(tree, files), files: { tree, paths: files }, isPlain: true, check, render };
}
