type Paint = (text: string) => string;

export type Palette = Record<'bold' | 'dim' | 'red' | 'green' | 'yellow', Paint>;

export function paletteOf(coloured: boolean): Palette {
  const paint =
    (code: number): Paint =>
    (text) =>
      coloured ? `\x1b[${code}m${text}\x1b[0m` : text;
  return { bold: paint(1), dim: paint(2), red: paint(31), green: paint(32), yellow: paint(33) };
}
