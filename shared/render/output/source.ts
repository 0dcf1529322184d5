import type { LRUCache } from 'lru-cache';
import type { Release } from '../../config/bundle/release-layers.ts';
import type { Decrypter, FileTree } from '../../config/files/file-tree.ts';
import type { SizeBudget } from '../../config/limits/budget.ts';
import type { DocumentReader } from '../../config/manifests/read-document.ts';
import type { ReleaseFlags } from '../../config/releases/release-flags.ts';
import type { JsonObject } from '../../model/objects/json.ts';
import type { Rendered, RenderedObject } from '../../model/state/stored-render.ts';
import type { RenderContext } from '../../ports/renderer.ts';
import type { Tools } from '../tools/tools.ts';

export interface TextFile {
  file: string;
  text: string;
}

/** An object with the place it came from, for errors. */
export interface PlacedObject extends RenderedObject {
  file: string;
  line?: number;
}

export interface Output extends Rendered {
  objects: PlacedObject[];
}

/** What a chart's template actions may do, judged from the words in them. */
export type Trait = 'lookup' | 'random' | 'files' | 'apis' | 'dns' | 'revision';

/** What a renderer keeps from one bundle to the next. */
export interface RendererCaches {
  documentReader: DocumentReader;
  /** By the digest of the chart's files. */
  chartTraits: LRUCache<string, ReadonlySet<Trait>>;
}

export interface SourceInput extends RendererCaches {
  tree: FileTree;
  release: Release;
  tools: Tools;
  /** kubedrop.yaml and the push options, which no renderer reads. */
  ownFiles: ReadonlySet<string>;
  /** The files that reach any release as flags or patches. */
  flagFiles: ReadonlySet<string>;
  /** The tree is a packaged chart. */
  isPackage?: boolean;
  /** The version that a remote chart was pulled as. */
  pulledVersion?: string;
  /** For making and checking the source. The bundle's releases share it. */
  budget: SizeBudget;
}

/** The variables that some text names, or seems to. */
export interface VariableUses {
  all: Set<string>;
  /** Those that it names with no default. */
  plain: Set<string>;
}

/** One release's manifests, kustomization or chart. Making one runs no tool and parses no manifest. */
export interface Source {
  /** Over the files that it reads, and no others. */
  digest: string;
  files: { tree: FileTree; paths: string[] };
  /** Rendering it starts no program. */
  isPlain?: boolean;
  /** The variables that its files and its release's patches name, where the release substitutes in them. */
  variableUses?(): Promise<VariableUses>;
  chart?: {
    /** Over those of them that `.helmignore` leaves. */
    digest: string;
    traitsWith(flags: JsonObject): ReadonlySet<Trait>;
  };
  /** Finds the faults that need no cluster, beyond those that making it found. Clusters may add to `flags`. */
  check?(flags: JsonObject, decrypt?: Decrypter): Promise<void>;
  render(flags: ReleaseFlags, context: RenderContext): Promise<Output>;
}
