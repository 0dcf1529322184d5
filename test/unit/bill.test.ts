import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { billOf } from '../bench/bill.ts';

const read = (path: string) => readFileSync(path, 'utf8').replace(/\s+/g, ' ');

test("the manual's totals are those of today's stack, and the README quotes them", () => {
  const totals = JSON.parse(read('docs/reference/performance.json')).prices.map((price) => billOf(price).total);
  const cells = totals.map((total) => `$${total.toFixed(2)}`).join(' | ');
  expect(read('docs/reference/performance.md')).toContain(`| Total | ${cells} |`);
  for (const total of totals.slice(0, 2)) expect(read('README.md')).toContain(`about $${Math.round(total)} a month`);
});
