// In milliseconds, as every time and duration in the code is.
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
