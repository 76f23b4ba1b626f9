import type { Value } from '../schema/json.js';

const QUANTITY = /^([+-]?)(\d{0,40})(?:\.(\d{0,40}))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,2}))?$/;

const POWERS_OF_TEN: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** More decimal places than any match can have, so that every quantity is a whole number of these units. */
const SCALE = 140;

/** The exact amount of a Kubernetes quantity, in units that are only good for comparing. */
export function parseQuantity(value: Value): bigint | undefined {
  const match = typeof value === 'object' ? null : QUANTITY.exec(String(value));
  if (!match) return undefined;
  const [, sign = '', whole = '', fraction = '', binary, decimal = '', exponent] = match;
  if (!whole && !fraction) return undefined;
  const powerOfTen = SCALE - fraction.length + (POWERS_OF_TEN[decimal] ?? Number(exponent ?? 0));
  const powerOf1024 = binary ? 'KMGTPE'.indexOf(binary) + 1 : 0;
  return BigInt(sign + whole + fraction) * 10n ** BigInt(powerOfTen) * 1024n ** BigInt(powerOf1024);
}
