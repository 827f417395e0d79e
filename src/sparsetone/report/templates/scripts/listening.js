// On a track's page, each plot over time controls the player before it, and follows it.
/* global clock */

function connectPlot(area, audio) {
  const [start, stop] = [Number(area.dataset.start), Number(area.dataset.stop)];
  const cursor = area.appendChild(document.createElement("div"));
  cursor.className = "cursor";
  area.tabIndex = 0;
  area.setAttribute("role", "slider");
  area.setAttribute("aria-valuemin", start);
  area.setAttribute("aria-valuemax", stop);

  function show() {
    const now = audio.currentTime;
    cursor.hidden = now < start || now > stop;
    cursor.style.left = `${100 * (now - start) / (stop - start)}%`;
    area.setAttribute("aria-valuenow", now.toFixed(1));
    area.setAttribute("aria-valuetext", clock(now));
  }
  function follow() {
    show();
    if (!audio.paused) requestAnimationFrame(follow);
  }
  function playFrom(seconds) {
    audio.currentTime = Math.min(Math.max(seconds, start), stop);
    audio.play().catch(() => {}); // A failure also fires the player's error event.
  }

  audio.addEventListener("play", follow);
  audio.addEventListener("timeupdate", show);
  area.onclick = (event) => {
    const box = area.getBoundingClientRect();
    playFrom(start + (stop - start) * (event.clientX - box.left) / box.width);
  };
  area.onkeydown = (event) => {
    const step = {ArrowLeft: -5, ArrowRight: 5, Home: -Infinity, Enter: 0, " ": 0}[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (step === 0 && !audio.paused) audio.pause();
    else playFrom(audio.currentTime + step);
  };
  show();
}

function connectPlayer(audio) {
  const explain = () => { audio.nextElementSibling.hidden = !audio.error; };
  audio.onerror = explain;
  explain();
  audio.onplay = () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
  };
}

let player = null;
for (const element of document.querySelectorAll("audio, [data-start]")) {
  if (element.tagName === "AUDIO") connectPlayer(player = element);
  else connectPlot(element, player);
}
