mod bands;
mod estimators;
mod intervals;
mod schemes;
