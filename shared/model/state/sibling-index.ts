import * as z from 'zod/mini';
import { versionedSchema } from './format.ts';

/** What one release was found to want. */
const entrySchema = z.object({
  /** Names what it was found from. It counts only for a release that asks on the same basis. */
  basis: z.string(),
  /** Absent where the basis alone settles the render. */
  expiresAt: z.optional(z.number()),
  /** `waits` lacks a ConfigMap or Secret, and `fails` can't be rendered for another reason. */
  state: z.enum(['allowed', 'refused', 'waits', 'fails']),
  /** The identities of its objects, each with its own namespace or the release's, whatever the scope of its kind. */
  objects: z.array(z.string()),
  /** Those of the ConfigMaps and Secrets that it was rendered from. */
  reads: z.array(z.string()),
});
export type SiblingEntry = z.infer<typeof entrySchema>;

/** Tells which releases of a large bundle are worth reading on one cluster. It is a cache, and may be lost at any time. */
export const siblingIndexSchema = z.extend(versionedSchema, {
  releases: z.record(z.string(), entrySchema),
  /** Since when a job has been bringing it up to date. */
  claimedAt: z.optional(z.number()),
});
export type SiblingIndex = z.infer<typeof siblingIndexSchema>;
