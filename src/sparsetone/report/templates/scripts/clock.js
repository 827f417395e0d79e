// Formatting of durations.
/* exported clock */
"use strict";

// Format a duration as music players do: "3:07" or "1:02:45".
function clock(seconds) {
  const twoDigits = (number) => String(number).padStart(2, "0");
  const total = Math.round(seconds);
  const hours = Math.floor(total / 3600);
  const minutes = Math.floor(total / 60) % 60;
  if (!hours) return `${minutes}:${twoDigits(total % 60)}`;
  return `${hours}:${twoDigits(minutes)}:${twoDigits(total % 60)}`;
}
