import { crc32 } from 'node:zlib';

const MAX_KEPT = 4096;

/** Counts distinct names: exactly up to a few thousand, and then from a sample of their hashes. */
export class Distinct {
  private readonly kept = new Set<number>();
  private oneIn = 1;

  add(name: string): void {
    const digest = crc32(name);
    if (digest % this.oneIn === 0) this.kept.add(digest);
    if (this.kept.size <= MAX_KEPT) return;
    this.oneIn *= 2;
    for (const other of this.kept) if (other % this.oneIn !== 0) this.kept.delete(other);
  }

  get count(): number {
    return this.kept.size * this.oneIn;
  }
}
