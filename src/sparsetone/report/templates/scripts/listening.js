// Playback on a track's page. Each plot over time belongs to the last audio player before it.
/* global clock */

// How many seconds each key moves the position. The keys with 0 play or pause.
const KEY_STEPS = {ArrowLeft: -5, ArrowRight: 5, Home: -Infinity, Enter: 0, " ": 0};

// Turn a plot into a slider, which shows the player's position and lets the user change it.
function connectPlot(area, audio) {
  const start = Number(area.dataset.start);
  const stop = Number(area.dataset.stop);
  const cursor = area.appendChild(document.createElement("div"));
  cursor.className = "cursor";
  area.tabIndex = 0;
  area.setAttribute("role", "slider");
  area.setAttribute("aria-valuemin", start);
  area.setAttribute("aria-valuemax", stop);

  function updateCursor() {
    const now = audio.currentTime;
    cursor.hidden = now < start || now > stop;
    cursor.style.left = `${100 * (now - start) / (stop - start)}%`;
    area.setAttribute("aria-valuenow", now.toFixed(1));
    area.setAttribute("aria-valuetext", clock(now));
  }
  function animateCursor() {
    updateCursor();
    if (!audio.paused) requestAnimationFrame(animateCursor);
  }
  function playFrom(seconds) {
    audio.currentTime = Math.min(Math.max(seconds, start), stop);
    audio.play().catch(() => {}); // The player's error handler reports a failure.
  }

  audio.addEventListener("play", animateCursor);
  audio.addEventListener("timeupdate", updateCursor);
  area.onclick = (event) => {
    const box = area.getBoundingClientRect();
    playFrom(start + (stop - start) * (event.clientX - box.left) / box.width);
  };
  area.onkeydown = (event) => {
    const step = KEY_STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (step === 0 && !audio.paused) audio.pause();
    else playFrom(audio.currentTime + step);
  };
  updateCursor();
}

// Show a message if the file cannot be played, and let only one player play at a time.
function connectPlayer(audio) {
  const updateErrorMessage = () => { audio.nextElementSibling.hidden = !audio.error; };
  audio.onerror = updateErrorMessage;
  updateErrorMessage();
  audio.onplay = () => {
    for (const other of document.querySelectorAll("audio")) {
      if (other !== audio) other.pause();
    }
  };
}

let player = null;
for (const element of document.querySelectorAll("audio, [data-start]")) {
  if (element.tagName === "AUDIO") {
    player = element;
    connectPlayer(player);
  } else {
    connectPlot(element, player);
  }
}
