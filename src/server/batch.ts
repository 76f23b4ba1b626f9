// Reviews that arrive together are judged together, and then answered together. Taking turns with TLS and HTTP for each
// would push the engine out of the processor's caches every time, which costs about a third more.

/** A batch is held in memory, parsed, and its first answer waits for its last. */
const MAX_BATCH_BYTES = 256 * 1024;

/** Collects what arrives in one turn of the event loop. It never waits for more. */
export class Batch<Item> {
  private items: Item[] = [];
  private bytes = 0;

  constructor(private readonly handle: (items: Item[]) => void) {}

  add(item: Item, bytes: number): void {
    if (this.bytes + bytes > MAX_BATCH_BYTES) this.flush();
    this.items.push(item);
    this.bytes += bytes;
    if (this.bytes > MAX_BATCH_BYTES) this.flush();
    else if (this.items.length === 1) setImmediate(this.flush);
  }

  private readonly flush = (): void => {
    const { items } = this;
    this.items = [];
    this.bytes = 0;
    if (items.length > 0) this.handle(items);
  };
}
